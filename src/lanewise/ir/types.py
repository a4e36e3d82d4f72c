"""GlobalISel's types: bags of bits, pointers, and vectors of them. Equal types are the same object.

A float operation reads `s16`, `s32` and `s64` as IEEE half, single and double. `bf16` is a type only where the format
matters: on float arithmetic, compares and conversions, with a G_BITCAST on each side. Everything that merely moves a
bfloat moves an `s16`.
"""

from __future__ import annotations

from lanewise.support.hints import Final


class Type:
    def __init__(self, text: str, bits: int, address_space: int = -1) -> None:
        self.text = text
        self.bits = bits  # of one lane
        self.address_space = address_space
        self.is_pointer = address_space >= 0  # or a vector of pointers
        self.is_bfloat = text == "bf16"  # or a vector of them
        self.is_vector = False
        self.is_scalable = False
        self.lanes = 1  # times vscale, if scalable
        self.size = bits  # of all lanes
        self.element: Type = self
        self.vectors: dict[int, Type] = {}

    def __repr__(self) -> str:
        return self.text

    def with_element(self, element: Type) -> Type:
        """The same shape, with other lanes."""
        return vector(self.lanes, element, self.is_scalable) if self.is_vector else element

    def with_bits(self, bits: int) -> Type:
        return self.with_element(scalar(bits))

    def with_lanes(self, lanes: int) -> Type:
        """A vector of the same element, even for one lane."""
        return vector(lanes, self.element, self.is_scalable)


_scalars: Final[dict[int, Type]] = {}
_pointers: Final[dict[tuple[int, int], Type]] = {}


def scalar(bits: int) -> Type:
    found = _scalars.get(bits)
    return found if found is not None else _scalars.setdefault(bits, Type(f"s{bits}", bits))


def pointer(address_space: int, bits: int) -> Type:
    key = (address_space, bits)
    found = _pointers.get(key)
    return found if found is not None else _pointers.setdefault(key, Type(f"p{address_space}", bits, address_space))


def vector(lanes: int, element: Type, scalable: bool = False) -> Type:
    key = -lanes if scalable else lanes
    found = element.vectors.get(key)
    if found is not None:
        return found
    made = Type(f"<{'vscale x ' if scalable else ''}{lanes} x {element.text}>", element.bits, element.address_space)
    made.is_bfloat = element.is_bfloat
    made.is_vector = True
    made.is_scalable = scalable
    made.lanes = lanes
    made.size = lanes * element.bits
    made.element = element
    return element.vectors.setdefault(key, made)


S1: Final = scalar(1)
S8: Final = scalar(8)
S16: Final = scalar(16)
S32: Final = scalar(32)
S64: Final = scalar(64)
BF16: Final = Type("bf16", 16)
