"""Random programs, compiled, run against the interpreter, and shrunk when they differ."""
