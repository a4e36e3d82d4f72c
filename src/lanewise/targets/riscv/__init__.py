"""The back end for RV32 and RV64 with the vector extension."""
