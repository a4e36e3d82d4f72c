"""Runs a function of a GCN object for the prover: one work-item, in any lane, under any exec that has that lane."""

from lanewise.prove.gcn.machine import open_machine

__all__ = ["open_machine"]
