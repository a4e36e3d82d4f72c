"""Text to IR and back: LLVM IR and MIR are two syntaxes for the one IR."""
