"""Getting a Spark session: Java, the GraphFrames jars and our default settings."""
