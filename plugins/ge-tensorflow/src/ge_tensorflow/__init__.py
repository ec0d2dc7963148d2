"""Frozen TensorFlow graphs, for `atc --framework=3`. `ge_tensorflow.conversion` adds operators."""
