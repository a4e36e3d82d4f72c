"""Random kernels with any control-flow graph, irreducible too, and what each work-item of one must compute.

A kernel has a few integer and boolean variables, some of which never depend on the work-item. Every block changes some,
and branches on one. Backward branches need fuel, so every kernel ends.
"""

import operator
import re
from random import Random

WORD = 0xFFFFFFFF
FUEL = 12
SPACES = "135"  # in each of which a work-item has CELLS words of its own
CELLS = 4
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "xor": operator.xor, "mul": operator.mul}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
PRELUDE = """
@cells = addrspace(3) global [512 x i32] poison
define internal i32 @mix(i32 %a, i32 %b) noinline {
  %odd = trunc i32 %a to i1
  br i1 %odd, label %one, label %other
one:
  %sum = add i32 %a, %b
  ret i32 %sum
other:
  %bits = xor i32 %a, %b
  ret i32 %bits
}
define internal i32 @triple(i32 %a, i32 %b) noinline {
  %r = mul i32 %b, 3
  ret i32 %r
}
"""


class RandomGraph:
    def __init__(self, seed, blocks=8, numbers=4, calls=False, memory=False, attributes=""):
        random = self.random = Random(seed)
        self.name, self.attributes = f"graph{seed}", attributes
        self.uniform = [f"u{n}" for n in range(numbers)]
        self.numbers = self.uniform + [f"d{n}" for n in range(numbers)]
        self.types = dict.fromkeys([*self.numbers, "fuel"], "i32") | dict.fromkeys(("p", "q", "c", "has_fuel"), "i1")
        self.divergence = random.choice((0.2, 0.5, 0.9))
        self.kinds = ["add"] * 4 + ["test", "logic", "select", "store"] + ["call", "indirect"] * calls
        self.kinds += [access + space for access in ("get", "get", "put") for space in SPACES] * memory
        self.blocks = [self._block(index, blocks) for index in range(blocks)]

    def _source(self, is_uniform):
        return self.random.choice(self.uniform if is_uniform else self.numbers)

    def _test(self, target):
        is_uniform = self.random.random() > self.divergence
        return "test", target, self._source(is_uniform), 1 << self.random.randrange(4)

    def _statement(self):
        random = self.random
        kind, target = random.choice(self.kinds), random.choice(self.numbers)
        left, right = (self._source(target in self.uniform) for _ in range(2))
        if kind == "add":
            return random.choice(list(ARITHMETIC)), target, left, random.choice((right, random.randrange(1, 99)))
        if kind == "test":
            return self._test(random.choice("pq"))
        if kind == "logic":
            return random.choice(list(LOGIC)), random.choice("pq"), random.choice("pq"), random.choice(("p", 0, 1))
        return kind, random.choice(self.numbers[len(self.uniform) :]), left, right

    def _block(self, index, count):
        random = self.random
        body = [self._statement() for _ in range(random.choice((0, 0, 1, 2, 4)) * (len(self.kinds) // 8))]
        if index == count - 1 or (index > 2 and random.random() < 0.1):
            return body, []
        ahead = min(index + random.choice((1, 1, 1, 2, 3)), count - 1)
        other = random.randrange(1, count)
        if other == ahead or random.random() < 0.2:
            return body, [ahead]
        body.append(self._test("c") if random.random() < 0.8 else ("or", "c", random.choice("pq"), 0))
        if other > index:
            return body, random.sample([ahead, other], 2)
        body += [("add", "fuel", "fuel", 1), ("below", "has_fuel", "fuel", FUEL), ("and", "c", "c", "has_fuel")]
        return body, [other, ahead]

    def expected(self, item, seed):
        """The work-item's two results: the last value that it stored on its way, and a hash of its variables."""
        state = {name: (seed + n * 7 + (item if name[0] == "d" else 0)) & WORD for n, name in enumerate(self.numbers)}
        state |= {"fuel": 0, "p": 0, "q": 1, "stored": 0}
        index = 0
        while True:
            body, targets = self.blocks[index]
            for kind, target, left, right in body:
                a, b = state[left], state.get(right, right)
                cell = (kind[3:], a % CELLS)
                if kind.startswith("put"):
                    state[cell] = b
                elif kind.startswith("get"):
                    state[target] = state.get(cell, 0)
                else:
                    state["stored" if kind == "store" else target] = int(_evaluate(kind, a, b, state["p"])) & WORD
            if not targets:
                total = index
                for name in [*self.numbers, "p", "q"]:
                    total = (total * 31 + state[name]) & WORD
                return state["stored"], total
            index = targets[0] if len(targets) == 1 or state["c"] else targets[1]

    def text(self):
        lines = [
            "%item = call i32 @llvm.amdgcn.workitem.id.x()",
            "%stored = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %item",
            "%total = getelementptr i32, ptr addrspace(1) %stored, i32 1",
            *(_CELLS if "get1" in self.kinds else []),
            "%own = add i32 %seed, %item",
            *(f"%{v} = add i32 {'%own' if v[0] == 'd' else '%seed'}, {n * 7}" for n, v in enumerate(self.numbers)),
            "br label %b0",
        ]
        start = {name: f"%{name}" for name in self.numbers} | {"fuel": "0", "p": "false", "q": "true"}
        arrivals, bodies, pending = {0: {"entry": start}}, {}, [0]
        while pending:
            index = pending.pop()
            names = {name: f"%{name}.{index}" for name in start}
            bodies[index] = self._body(index, names)
            for target in self.blocks[index][1]:
                pending += [target] * (target not in arrivals)
                arrivals.setdefault(target, {})[f"b{index}"] = names
        phis = {(i, name): {b: names[name] for b, names in arrivals[i].items()} for i in bodies for name in start}
        same = _remove_trivial(phis)
        for index in sorted(bodies):
            lines.append(f"b{index}:")
            for name in (name for name in start if (index, name) in phis):
                operands = ", ".join(f"[{value}, %{block}]" for block, value in phis[index, name].items())
                lines.append(f"%{name}.{index} = phi {self.types[name]} {operands}")
            lines += bodies[index]
        body = re.sub(r"%[\w.]+", lambda found: _resolve(found[0], same), "\n  ".join(lines))
        head = f"define amdgpu_kernel void @{self.name}(ptr addrspace(1) %out, ptr addrspace(1) %cells, i32 %seed) {self.attributes}"
        return f"{head} {{\nentry:\n  {body}\n}}\n"

    def _body(self, index, names):
        body, targets = self.blocks[index]
        lines = []
        for step, (kind, target, left, right) in enumerate(body):
            new, a, b = f"%t{index}.{step}", names[left], names.get(right, right)
            lines += _FORMS.get(kind.rstrip(SPACES), "{new} = {kind} {type} {a}, {b}").format(
                new=new, kind=kind, type=self.types[target], a=a, b=b, p=names["p"], space=kind[3:]
            ).split("; ")  # fmt: skip
            if not kind.startswith(("store", "put")):
                names[target] = new
        if len(targets) == 2:
            return [*lines, f"br i1 {names['c']}, label %b{targets[0]}, label %b{targets[1]}"]
        if targets:
            return [*lines, f"br label %b{targets[0]}"]
        total = index
        for name in [*self.numbers, "p", "q"]:
            new, type = f"%h{index}.{name}", self.types[name]
            lines.append(f"{new}.1 = {'zext' if type == 'i1' else 'bitcast'} {type} {names[name]} to i32")
            lines += [f"{new}.2 = mul i32 {total}, 31", f"{new} = add i32 {new}.1, {new}.2"]
            total = new
        return [*lines, f"store i32 {total}, ptr addrspace(1) %total", "ret void"]


_CELLS = [
    f"%cells5 = alloca [{CELLS} x i32], addrspace(5)",
    f"%cells3 = getelementptr [{CELLS} x i32], ptr addrspace(3) @cells, i32 %item",
    f"%cells1 = getelementptr [{CELLS} x i32], ptr addrspace(1) %cells, i32 %item",
    *(f"store [{CELLS} x i32] zeroinitializer, ptr addrspace({space}) %cells{space}" for space in SPACES),
]
_CELL = "{new}.i = and i32 {a}, 3; {new}.at = getelementptr i32, ptr addrspace({space}) %cells{space}, i32 {new}.i; "
_FORMS = {
    "get": _CELL + "{new} = load i32, ptr addrspace({space}) {new}.at",
    "put": _CELL + "store i32 {b}, ptr addrspace({space}) {new}.at",
    "test": "{new}.bit = and i32 {a}, {b}; {new} = icmp eq i32 {new}.bit, 0",
    "below": "{new} = icmp ult i32 {a}, {b}",
    "select": "{new} = select i1 {p}, i32 {a}, i32 {b}",
    "store": "store i32 {a}, ptr addrspace(1) %stored",
    "call": "{new} = call i32 @mix(i32 {a}, i32 {b})",
    "indirect": "{new}.f = select i1 {p}, ptr @mix, ptr @triple; {new} = call i32 {new}.f(i32 {a}, i32 {b})",
}


def _evaluate(kind, a, b, p):
    mixed = a + b if a & 1 else a ^ b
    special = {"test": not a & b, "below": a < b, "select": a if p else b, "store": a, "call": mixed}
    special["indirect"] = mixed if p else 3 * b
    return special[kind] if kind in special else (ARITHMETIC | LOGIC)[kind](a, b)


def _resolve(name, same):
    while name in same:
        name = same[name]
    return name


def _remove_trivial(phis):
    """So that values are read far from their definitions, outside loops too. Returns what replaces each phi."""
    same, count = {}, -1
    while count != len(same):
        count = len(same)
        for (index, name), operands in list(phis.items()):
            values = {_resolve(value, same) for value in operands.values()} - {f"%{name}.{index}"}
            if len(values) == 1:
                same[f"%{name}.{index}"] = values.pop()
                del phis[index, name]
    return same
