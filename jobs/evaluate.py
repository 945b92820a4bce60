"""`commdet evaluate` for spark-submit, with the same arguments."""

from commdet_spark.cli import submit

if __name__ == "__main__":
    submit("evaluate")
