"""Passes that make generic code shorter, for any target."""
