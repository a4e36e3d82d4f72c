"""The parser of LLVM IR. Each class extends the one before: tokens, types, operands, instructions, module."""
