"""A small typed language of loops and vectors, which writes LLVM IR."""
