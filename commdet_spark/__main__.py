import sys

from commdet_spark.cli import main

sys.exit(main())
