"""The kernel argument that asks for local memory. It has a module of its own so that naming it loads no NumPy."""

from __future__ import annotations

from lanewise.support.errors import UsageError


class Local:
    """Stands for a pointer to `nbytes` of LDS, which each work-group gets anew."""

    def __init__(self, nbytes: int) -> None:
        if not hasattr(nbytes, "__index__") or nbytes < 0:
            raise UsageError(f"Local takes a number of bytes, not {nbytes!r}")
        self.nbytes = int(nbytes)

    def __repr__(self) -> str:
        return f"Local({self.nbytes})"
