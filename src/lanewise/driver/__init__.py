"""Chooses a target and takes a module through its passes."""
