"""The instruction table, and the printer, encoder and decoder that it drives."""
