"""A record of the decisions that passes make, for `--trace`, `explain` and the tests that every rule fires.

A pass writes `if trace.listeners: trace.note(...)`, which costs nothing while nobody listens.
"""

from __future__ import annotations

from _thread import get_ident

from lanewise.support.hints import Callable, Final


class Decision:
    """`rule` is about to change the instruction `subject`. `place` is the rule's or table line's `file:line`."""

    def __init__(self, rule: str, subject: object, place: str) -> None:
        self.rule = rule
        self.subject = subject
        self.place = place


listeners: Final[dict[int, Callable[[Decision], None]]] = {}  # by thread


def note(rule: str, subject: object, place: str = "") -> None:
    listener = listeners.get(get_ident())
    if listener is not None:
        listener(Decision(rule, subject, place))


class Listening:
    """`with Listening(callback):` hears this thread's decisions."""

    def __init__(self, listener: Callable[[Decision], None]) -> None:
        self.listener = listener

    def __enter__(self) -> None:
        listeners[get_ident()] = self.listener

    def __exit__(self, *_: object) -> None:
        del listeners[get_ident()]
