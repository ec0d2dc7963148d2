"""`ge kernels`: a model's steps, their LLVM IR and their assembly, as text."""
