"""Control flow: from any graph of branches to one that a wavefront can follow under its exec mask."""
