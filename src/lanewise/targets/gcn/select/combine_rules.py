"""GCN's own combines on typed code, before and after the legalizer."""

from __future__ import annotations

from lanewise.rewrite.rules import RuleSet
from lanewise.targets.gcn.select.canonical import is_canonical
from lanewise.targets.gcn.select.vocabulary import own_opcode

BEFORE = RuleSet(own_opcode)
AFTER = RuleSet(own_opcode)
before, after = BEFORE.add, AFTER.add

after("canonical-already", "(fcanonicalize x)", "x", lambda m: is_canonical(m["x"], m.context))
