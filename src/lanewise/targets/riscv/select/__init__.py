"""Instruction selection for scalar code, and the core that vector selection builds on."""
