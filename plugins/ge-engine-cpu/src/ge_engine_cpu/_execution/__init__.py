"""Running an artifact: the driver, its thread pool, and the call from Python."""
