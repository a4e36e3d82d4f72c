"""The GCN instruction set, gfx6 to gfx9: one row for each instruction, which prints, encodes and decodes it."""
