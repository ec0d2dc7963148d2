"""From a file to a graph: the messages, TensorFlow's functions, and converting their nodes."""
