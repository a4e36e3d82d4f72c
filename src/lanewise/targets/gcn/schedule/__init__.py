"""The order of instructions within each block, before registers are allocated."""
