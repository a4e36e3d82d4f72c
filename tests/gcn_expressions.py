"""Random straight-line kernels full of bit fields, narrow values and pairs, and what each work-item must compute.

Half of a kernel's inputs are uniform, so that both units, and the moves between them, take part.
"""

from random import Random

import numpy as np

ITEMS = 16
INPUTS = 4
OUTPUTS = 4
WIDTHS = (8, 16, 16, 32, 32, 32, 64)


def signed(number, bits):
    return number - (number >> bits - 1 << bits)


BINARY = {
    "add": lambda x, y, n: x + y,
    "sub": lambda x, y, n: x - y,
    "mul": lambda x, y, n: x * y,
    "and": lambda x, y, n: x & y,
    "or": lambda x, y, n: x | y,
    "xor": lambda x, y, n: x ^ y,
}
SHIFTS = {"shl": lambda x, y, n: x << y, "lshr": lambda x, y, n: x >> y, "ashr": lambda x, y, n: signed(x, n) >> y}
CALLS = {
    "umin": lambda x, y, n: min(x, y),
    "umax": lambda x, y, n: max(x, y),
    "smin": lambda x, y, n: min(signed(x, n), signed(y, n)),
    "smax": lambda x, y, n: max(signed(x, n), signed(y, n)),
    "uadd.sat": lambda x, y, n: min(x + y, (1 << n) - 1),
    "usub.sat": lambda x, y, n: max(x - y, 0),
}
TESTS = {
    "eq": lambda x, y, n: x == y,
    "ne": lambda x, y, n: x != y,
    "ult": lambda x, y, n: x < y,
    "uge": lambda x, y, n: x >= y,
    "sgt": lambda x, y, n: signed(x, n) > signed(y, n),
    "sle": lambda x, y, n: signed(x, n) <= signed(y, n),
}


class Term:
    def __init__(self, text, bits, numbers):
        self.text, self.bits = text, bits
        self.numbers = [int(number) & (1 << bits) - 1 for number in numbers]
        self.typed = f"i{bits} {text}"


class RandomKernel:
    def __init__(self, seed, steps=14):
        self.name, self.random, self.lines, self.terms = f"k{seed}", Random(seed), [], []
        self.uniform = [self.number(64) for _ in range(2)]
        self.rows = [[self.number(32) for _ in range(INPUTS)] for _ in range(ITEMS)]
        self.terms += [Term(f"%u{index}", 64, [number] * ITEMS) for index, number in enumerate(self.uniform)]
        for index in range(INPUTS if seed % 4 else 0):
            self.define(f"extractelement <{INPUTS} x i32> %row, i32 {index}", 32, [row[index] for row in self.rows])
        makers = [self.binary] * 3 + [self.shift] * 3 + [self.pack] * 3 + [self.call, self.choose, self.swap]
        made = [self.random.choice(makers)(self.random.choice(WIDTHS)) for _ in range(steps)]
        self.results = made[-2:] + self.random.sample(made, OUTPUTS - 2)

    def number(self, bits):
        random = self.random
        start, width = random.choice((0, 0, 8, 16, 24, 31, 32)), random.choice((1, 7, 8, 8, 15, 16, 16, 24, 32))
        field = (1 << width) - 1 << start
        return random.choice((field, field, ~field, random.randint(-3, 9), random.getrandbits(64))) & (1 << bits) - 1

    def define(self, text, bits, numbers):
        self.terms.append(Term(f"%t{len(self.terms)}", bits, numbers))
        self.lines.append(f"{self.terms[-1].text} = {text}")
        return self.terms[-1]

    def constant(self, bits, number):
        return Term(str(signed(number, bits)), bits, [number] * ITEMS)

    def resize(self, term, bits, extension):
        if term.bits == bits:
            return term
        numbers = [signed(x, term.bits) if extension == "sext" else x for x in term.numbers]
        return self.define(f"{'trunc' if term.bits > bits else extension} {term.typed} to i{bits}", bits, numbers)

    def variable(self, bits):
        term = self.random.choice(self.random.choice((self.terms[-3:], self.terms)))
        return self.resize(term, bits, self.random.choice(("zext", "zext", "sext")))

    def operand(self, bits):
        return self.constant(bits, self.number(bits)) if self.random.random() < 0.35 else self.variable(bits)

    def apply(self, text, meaning, x, y, bits=0):
        numbers = [meaning(*pair, x.bits) for pair in zip(x.numbers, y.numbers, strict=True)]
        return self.define(text, bits or x.bits, numbers)

    def plain(self, name, x, y):
        return self.apply(f"{name} {x.typed}, {y.text}", {**BINARY, **SHIFTS}[name], x, y)

    def binary(self, bits):
        return self.plain(self.random.choice([*BINARY, "and"]), self.variable(bits), self.operand(bits))

    def shift(self, bits):
        amount = self.constant(bits, self.random.choice((1, 2, 7, 8, 8, 16, 16, 24, 31, 32, 40, 63)) % bits)
        if self.random.random() < 0.2:
            amount = self.plain("and", self.variable(bits), self.constant(bits, bits - 1))
        return self.plain(self.random.choice(list(SHIFTS)), self.variable(bits), amount)

    def pack(self, bits):
        lane = self.random.choice([width for width in (4, 8, 8, 16, 16, 32) if width < bits <= 4 * width] or [4])
        whole = self.constant(bits, 0)
        for place in range(0, bits, lane):
            source = self.variable(self.random.choice((16, 32, 32)))
            if self.random.random() < 0.5:
                source = self.plain(
                    "lshr", source, self.constant(source.bits, self.random.randrange(0, source.bits, 8))
                )
            part = self.resize(self.resize(source, lane, "zext"), bits, "zext")
            if self.random.random() < 0.9:
                whole = self.plain("or", whole, self.plain("shl", part, self.constant(bits, place)))
        return whole

    def call(self, bits):
        name, x, y = self.random.choice(list(CALLS)), self.variable(bits), self.operand(bits)
        return self.apply(f"call i{bits} @llvm.{name}({x.typed}, {y.typed})", CALLS[name], x, y)

    def test(self):
        name, bits = self.random.choice(list(TESTS)), self.random.choice(WIDTHS)
        x, y = self.variable(bits), self.operand(bits)
        return self.apply(f"icmp {name} {x.typed}, {y.text}", TESTS[name], x, y, 1)

    def choose(self, bits):
        test = self.test()
        if self.random.random() < 0.3:
            test = self.plain(self.random.choice(("and", "or", "xor")), test, self.test())
        x, y = self.operand(bits), self.operand(bits)
        numbers = [one if bit else other for bit, one, other in zip(test.numbers, x.numbers, y.numbers, strict=True)]
        return self.define(f"select {test.typed}, {x.typed}, {y.typed}", bits, numbers)

    def swap(self, bits):
        x = self.variable(max(bits, 16))
        numbers = [int.from_bytes(number.to_bytes(x.bits // 8, "big"), "little") for number in x.numbers]
        return self.define(f"call i{x.bits} @llvm.bswap({x.typed})", x.bits, numbers)

    def text(self):
        stores = [
            f"%at{index} = getelementptr [{OUTPUTS} x i64], ptr addrspace(1) %out, i32 %item, i32 {index}\n  "
            f"store {term.typed}, ptr addrspace(1) %at{index}"
            for index, term in enumerate(self.results)
        ]
        lines = [
            f"define amdgpu_kernel void @{self.name}(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %u0, i64 %u1) {{",
            "%item = call i32 @llvm.amdgcn.workitem.id.x()",
            f"%from = getelementptr <{INPUTS} x i32>, ptr addrspace(1) %in, i32 %item",
            f"%row = load <{INPUTS} x i32>, ptr addrspace(1) %from",
        ]
        return "\n  ".join([*lines, *self.lines, *stores, "ret void"]) + "\n}\n"

    def check(self, program):
        out = np.zeros((ITEMS, OUTPUTS), np.uint64)
        program.launch(self.name, 1, ITEMS, [out, np.array(self.rows, np.uint32), *map(np.uint64, self.uniform)])
        assert out.T.tolist() == [term.numbers for term in self.results], self.text()
