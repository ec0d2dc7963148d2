"""What `ge.testing` offers through hooks. It stands apart, so that loading a model imports none."""
