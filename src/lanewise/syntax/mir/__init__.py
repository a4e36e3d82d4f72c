"""The parser of MIR: YAML documents with a body of instructions in each."""
