"""After selection: lengths, masks and order. After allocation: copies, `vsetvli` and rounding modes."""
