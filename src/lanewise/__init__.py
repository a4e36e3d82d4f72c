"""lanewise: a code generator for AMD GCN and the RISC-V vector extension."""
