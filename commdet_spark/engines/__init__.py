"""Where steps run. Engines alone know of threads, Spark, caching and clean-up."""
