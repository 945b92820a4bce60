"""Ways to find communities. Each is steps over blocks plus the driver's loop, and imports no Spark."""
