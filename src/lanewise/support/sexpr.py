"""The notation of rules and of instruction meanings: `(add x (shl y 1))`."""

from __future__ import annotations


class Expr:
    """A bare word, or a word applied to operands."""

    def __init__(self, head: str, operands: list[Expr] | None = None) -> None:
        self.head = head
        self.is_word = operands is None
        self.operands = operands or []

    def __repr__(self) -> str:
        return self.head if self.is_word else f"({' '.join([self.head, *map(repr, self.operands)])})"


def parse_expr(text: str) -> Expr:
    stack: list[list[Expr]] = [[]]
    for token in text.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            stack.append([])
        elif token == ")":
            items = stack.pop()
            stack[-1].append(Expr(items[0].head, items[1:]))
        else:
            stack[-1].append(Expr(token))
    assert len(stack) == 1 and len(stack[0]) == 1, f"not one expression: {text}"
    return stack[0][0]
