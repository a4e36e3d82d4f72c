"""Register allocation on SSA, one bank at a time. `allocator` explains the method."""
