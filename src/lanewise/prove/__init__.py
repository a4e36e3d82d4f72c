"""Shows that one function refines another, or finds an input on which it does not."""
