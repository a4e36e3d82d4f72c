"""The one SSA representation, from parsing to emission."""
