"""Runs IR on numbers, on arrays of many inputs at once, or on terms."""
