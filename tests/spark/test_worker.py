def test_a_worker_stops_rereading_archives_and_still_imports_from_them(spark):
    def probe(_):
        import importlib
        import zipimport

        from commdet_spark.spark.worker import speed_up_worker

        speed_up_worker.cache_clear()  # An earlier test may have used this worker.
        speed_up_worker()
        indexes = dict(zipimport._zip_directory_cache)
        importlib.invalidate_caches()
        kept = [zipimport._zip_directory_cache.get(name) is index for name, index in indexes.items()]
        own = [same for same, name in zip(kept, indexes, strict=True) if name.endswith("pyspark.zip")]
        return own, "pyspark.zip" in importlib.import_module("pyspark.install").__file__

    assert spark.sparkContext.parallelize([0], 1).map(probe).collect() == [([True], True)]
