"""Compiled loops over arrays. They know nothing of engines or Spark."""
