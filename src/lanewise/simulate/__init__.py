"""Simulators that execute the bytes of compiled code, through the instruction tables."""
