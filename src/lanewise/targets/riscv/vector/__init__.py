"""The vector half of the RISC-V back end. `passes` lists its steps, and docs/riscv-vectors.md explains them."""
