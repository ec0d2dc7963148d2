"""What lowered steps work on: buffers, strided views of them, and formulas over views."""
