"""Rewrites a function until the target can select every instruction of it, as the target's table directs."""
