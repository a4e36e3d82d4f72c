"""A RISC-V simulator for any VLEN. It computes on `Bits`, so the prover runs the same code on terms."""
