"""The calling convention: where values go, and the rewriting of calls to match."""
