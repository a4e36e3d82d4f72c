"""Make a random program, from its stores backwards. It is free of undefined behaviour, poison and open choices."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from lanewise.fuzz.programs import FLOAT_BITS, SLOTS, Kind, Node, Program
from lanewise.support.integers import is_power_of_two

STORED = ["i8", "i16", "i32", "i32", "i64", "half", "float", "float", "double"]
ELEMENTS = [*STORED, *STORED, "i1", "i7", "i24", "i48"]
INTEGER_OPERATORS = ["add", "sub", "mul", "and", "or", "xor"]
INTEGER_CALLS = ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]
FLOAT_CALLS = ["minimum", "maximum", "minimumnum", "maximumnum"]
FLOAT_FUNCTIONS = ["fabs", "sqrt", "floor", "ceil", "trunc", "round", "roundeven"]
REDUCTIONS = ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "ult", "ule", "ugt"]
FLOAT_PREDICATES = ["oeq", "olt", "ole", "ogt", "one", "ord", "uno", "ueq", "ult", "uge", "une"]
BOOLEAN, WORD = Kind("i1"), Kind("i32")

BRANCH = """
    br i1 {0}, label $.then, label $.else
    $.then:
    @0
    br label $.left
    $.left:
    br label $.end
    $.else:
    @1
    br label $.right
    $.right:
    br label $.end
    $.end:
    $ = phi TYPE [ {1}, $.left ], [ {2}, $.right ]"""
# At most four turns, and a second exit in the middle.
LOOP = """
    $.most = and i32 {0}, 3
    br label $.before
    $.before:
    br label $.head
    $.head:
    $.turn = phi i32 [ 0, $.before ], [ $.next, $.latch ]
    $.carried = phi TYPE [ {1}, $.before ], [ {3}, $.latch ]
    @0
    br label $.middle
    $.middle:
    br i1 {2}, label $.end, label $.rest
    $.rest:
    @1
    br label $.latch
    $.latch:
    $.next = add i32 $.turn, 1
    $.again = icmp ult i32 $.turn, $.most
    br i1 $.again, label $.head, label $.end
    $.end:
    $ = phi TYPE [ $.carried, $.middle ], [ {3}, $.latch ]"""


def generate(seed: int, is_kernel: bool) -> Program:
    generator = Generator(Random(seed), is_kernel)
    for _ in range(generator.random.randint(1, 3)):
        generator.store(generator.random.randint(2, 4))
    return Program(generator.region, is_kernel)


class Generator:
    def __init__(self, random: Random, is_kernel: bool) -> None:
        self.random = random
        self.is_kernel = is_kernel
        self.pointer = "ptr addrspace(1)" if is_kernel else "ptr"
        self.slot_bytes = Program([], is_kernel).slot_bytes
        self.region: list[Node] = []
        self.scope: list[Node] = []
        self.count = self.stores = 0
        self.shared_share = random.choice([0, 0.3, 0.9]) * is_kernel  # of loads that all work-items make alike

    def pick(self, words: list[str]) -> str:
        return self.random.choice(words)

    def shape(self, element: str) -> Kind:
        if not self.is_kernel and self.random.random() < 0.35:
            return Kind(element, self.random.choice([1, 2, 2, 4, 4, 8, 16]), True)
        return Kind(element, self.random.choice([0, 0, 0, 1, 2, 2, 3, 4, 4, 5, 8, 16 if self.is_kernel else 32]))

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def add(self, kind: Kind | None, text: str, *operands: Node, name: str = "") -> Node:
        """Text without an assignment is the right side of one."""
        text = text if "$ =" in text or kind is None else "$ = " + text
        node = Node(name or self.name(), kind, text.replace("TYPE", str(kind)), list(operands))
        self.region.append(node)
        self.scope.append(node)
        return node

    def call(self, kind: Kind, name: str, *operands: Node) -> Node:
        arguments = ", ".join(f"{operand.kind} {{{at}}}" for at, operand in enumerate(operands))
        return self.add(kind, f"call TYPE @llvm.{name}({arguments})", *operands)

    def value(self, kind: Kind, depth: int) -> Node:
        known = [node for node in self.scope if node.kind == kind]
        if known and self.random.random() < (0.25 if depth > 0 else 0.6):
            return self.random.choice(known[-4:])
        if depth <= 0:
            return self.constant(kind) if self.random.random() < 0.25 else self.load(kind)
        own = self.comparison if kind.bits == 1 else self.float_operation if kind.is_float else self.integer_operation
        makers: list[Callable[[Kind, int], Node]] = [self.conversion, self.selection, self.from_lanes]
        makers += [*makers, *[own] * 9, self.branch, self.loop, self.predicated]
        makers.append(self.random.choice([self.from_array, self.from_callee]))
        return self.random.choice(makers)(kind, depth - 1)

    def constant(self, kind: Kind) -> Node:
        def number() -> object:
            if kind.is_float:
                return self.pick(["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "-4.0", "3.25", "0x7FF0000000000000"])
            corners = [0, 1, 2, 7, -1, -16, 255, 1 << kind.bits - 1, 1 << self.random.randrange(kind.bits)]
            return self.random.choice([*corners, self.random.getrandbits(kind.bits)]) % (1 << kind.bits)

        if not kind.lanes or kind.is_scalable or self.random.random() < 0.6:
            return Node(kind.splat(number()), kind)
        return Node("<" + ", ".join(f"{kind.element} {number()}" for _ in range(kind.lanes)) + ">", kind)

    def address(self, base: str, slot: int, kind: Kind) -> tuple[str, str]:
        """The line that computes it, and the end of the line that uses it."""
        align = self.random.choice([16, 16, kind.bits // 8, 1 if self.is_kernel else 16])
        return f"$.at = getelementptr i8, {self.pointer} {base}, i32 {slot * self.slot_bytes}", (
            f"{self.pointer} $.at, align {align}"
        )

    def load(self, kind: Kind) -> Node:
        if kind.element not in STORED:
            wide = kind.of("i8" if kind.bits < 8 else "i64")
            return self.add(kind, f"trunc {wide} {{0}} to TYPE", self.load(wide))
        base = "%shared" if self.random.random() < self.shared_share else "%in"
        line, place = self.address(base, self.random.randrange(SLOTS), kind)
        return self.add(kind, f"{line}\n$ = load TYPE, {place}")

    def store(self, depth: int) -> None:
        if self.stores < SLOTS:
            slot, kind = self.stores, self.shape(self.pick(STORED))
            self.stores += 1
            line, place = self.address("%out", slot, kind)
            self.add(None, f"{line}\nstore {kind} {{0}}, {place}", self.value(kind, depth)).slot = slot

    def integer_operation(self, kind: Kind, depth: int) -> Node:
        x, choice = self.value(kind, depth), self.random.random()
        if choice < 0.12:
            name = self.pick(["abs", "ctlz", "cttz", "ctpop", "bitreverse", *["bswap"] * (kind.bits % 16 == 0)])
            return self.call(kind, name, x, *[Node("false", BOOLEAN)] * (name in ("abs", "ctlz", "cttz")))
        y = self.value(kind, depth - self.random.randrange(3))
        if choice < 0.55:
            return self.add(kind, f"{self.pick(INTEGER_OPERATORS)} TYPE {{0}}, {{1}}", x, y)
        if choice < 0.72:
            mask, name = kind.splat((1 << kind.bits.bit_length() - 1) - 1), self.pick(["shl", "lshr", "ashr"])
            return self.add(kind, f"$.by = and TYPE {{1}}, {mask}\n$ = {name} TYPE {{0}}, $.by", x, y)
        if choice < 0.8:  # the divisor is never 0 or -1
            text = f"""$.up = add TYPE {{1}}, {kind.splat(1)}
                $.bad = icmp ult TYPE $.up, {kind.splat(2)}
                $.by = select {kind.of("i1")} $.bad, TYPE {kind.splat(3)}, TYPE {{1}}
                $ = {self.pick(["udiv", "sdiv", "urem", "srem"])} TYPE {{0}}, $.by"""
            return self.add(kind, text, x, y)
        if choice < 0.85:
            return self.call(kind, self.pick(["fshl", "fshr"]), x, self.random.choice([x, y]), self.value(kind, 0))
        return self.call(kind, self.pick(INTEGER_CALLS), x, y)

    def float_operation(self, kind: Kind, depth: int) -> Node:
        x, choice = self.value(kind, depth), self.random.random()
        if choice < 0.1:
            return self.add(kind, "fneg TYPE {0}", x)
        if choice < 0.3:
            return self.call(kind, self.pick(FLOAT_FUNCTIONS), x)
        y = self.value(kind, depth - self.random.randrange(3))
        if choice < 0.75:
            return self.add(kind, f"{self.pick(['fadd', 'fsub', 'fmul', 'fdiv'])} TYPE {{0}}, {{1}}", x, y)
        if choice < 0.83:
            return self.call(kind, "fma", x, y, self.value(kind, 0))
        if choice < 0.88:
            return self.call(kind, "copysign", x, self.without_nan(y))
        return self.call(kind, self.pick(FLOAT_CALLS), x, y)

    def without_nan(self, node: Node) -> Node:
        """A NaN's bits are arbitrary, so they must not be looked at."""
        assert node.kind is not None
        text = (
            f"$.is = fcmp ord TYPE {{0}}, {{0}}\n$ = select {node.kind.of('i1')} $.is, TYPE {{0}}, TYPE zeroinitializer"
        )
        return self.add(node.kind, text, node)

    def comparison(self, kind: Kind, depth: int) -> Node:
        if self.random.random() < 0.3:
            name = self.pick(["and", "or", "xor"])
            return self.add(kind, f"{name} TYPE {{0}}, {{1}}", self.value(kind, depth), self.value(kind, depth))
        other = kind.of(self.pick(ELEMENTS))
        test = f"fcmp {self.pick(FLOAT_PREDICATES)}" if other.is_float else f"icmp {self.pick(PREDICATES)}"
        return self.add(kind, f"{test} {other} {{0}}, {{1}}", self.value(other, depth), self.value(other, 0))

    def conversion(self, kind: Kind, depth: int) -> Node:
        other = kind.of(self.pick([element for element in ELEMENTS if element != kind.element]))
        total = max(kind.lanes, 1) * kind.bits
        lanes = total // other.bits
        fits = not total % other.bits and lanes <= 16 and (is_power_of_two(lanes) or not kind.is_scalable)
        if self.random.random() < 0.3 and fits and other.element in STORED:
            other = Kind(other.element, lanes if lanes > 1 or kind.is_scalable else 0, kind.is_scalable)
            source = self.value(other, depth)
            return self.add(
                kind, f"bitcast {other} {{0}} to TYPE", self.without_nan(source) if other.is_float else source
            )
        source, grows = self.value(other, depth), kind.bits > other.bits
        if other.is_float and not kind.is_float:
            return self.call(kind, self.pick(["fptosi.sat", "fptoui.sat"]), source)
        if kind.is_float:
            name = ("fpext" if grows else "fptrunc") if other.is_float else self.pick(["sitofp", "uitofp"])
        else:
            name = self.pick(["zext", "sext"]) if grows else "trunc"
        return self.add(kind, f"{name} {other} {{0}} to TYPE", source)

    def selection(self, kind: Kind, depth: int) -> Node:
        condition = self.value(self.random.choice([BOOLEAN, kind.of("i1")]), depth)
        arms = [self.value(kind, depth), self.value(kind, depth - 1)]
        return self.add(kind, f"select {condition.kind} {{0}}, TYPE {{1}}, TYPE {{2}}", condition, *arms)

    def index(self, kind: Kind) -> Node:
        if self.random.random() < 0.6:
            return Node(str(self.random.randrange(kind.lanes)), WORD)
        return self.add(WORD, f"urem i32 {{0}}, {kind.lanes}", self.value(WORD, 0))

    def from_lanes(self, kind: Kind, depth: int) -> Node:
        choice, scalar = self.random.random(), Kind(kind.element)
        other = self.shape(kind.element)
        other = other if other.lanes else Kind(kind.element, 4)
        if not kind.lanes and choice < 0.4 and not kind.is_float:
            return self.call(kind, f"vector.reduce.{self.pick(REDUCTIONS)}", self.value(other, depth))
        if not kind.lanes:
            return self.add(
                kind, f"extractelement {other} {{0}}, i32 {{1}}", self.value(other, depth), self.index(other)
            )
        if choice < 0.3:
            operands = [self.value(kind, depth), self.value(scalar, depth), self.index(kind)]
            return self.add(kind, f"insertelement TYPE {{0}}, {scalar} {{1}}, i32 {{2}}", *operands)
        if choice < 0.5:
            text = f"""$.one = insertelement TYPE poison, {scalar} {{0}}, i32 0
                $ = shufflevector TYPE $.one, TYPE poison, {kind.of("i32")} zeroinitializer"""
            return self.add(kind, text, self.value(scalar, depth))
        if kind.is_scalable or other.is_scalable:
            return self.call(kind, "vector.reverse", self.value(kind, depth))
        start, step = self.random.randrange(2 * other.lanes), self.random.choice([0, 1, 1, 2, -1, None])
        picks = [self.random.getrandbits(8) if step is None else start + at * step for at in range(kind.lanes)]
        mask = ", ".join(f"i32 {pick % (2 * other.lanes)}" for pick in picks)
        text = f"shufflevector {other} {{0}}, {other} {{1}}, {kind.of('i32')} <{mask}>"
        return self.add(kind, text, self.value(other, depth), self.value(other, 0))

    def predicated(self, kind: Kind, depth: int) -> Node:
        """An operation under a mask and a length, with every other lane defined by a merge."""
        if not kind.lanes or kind.element not in STORED:
            return self.value(kind, depth)
        mask = self.value(kind.of("i1"), depth)
        length = self.add(WORD, f"urem i32 {{0}}, {kind.lanes + 1}", self.value(WORD, 0))
        if self.random.random() < 0.3:
            text = f"call TYPE @llvm.vp.load({self.pointer} align 16 %in, {mask.kind} {{0}}, i32 {{1}})"
            operands = [mask, length]
        else:
            name = self.pick(["fadd", "fmul"] if kind.element in FLOAT_BITS else INTEGER_OPERATORS)
            text = f"call TYPE @llvm.vp.{name}(TYPE {{2}}, TYPE {{3}}, {mask.kind} {{0}}, i32 {{1}})"
            operands = [mask, length, self.value(kind, depth), self.value(kind, 0)]
        merge = f"call TYPE @llvm.vp.merge({mask.kind} {{0}}, TYPE $.some, TYPE {{{len(operands)}}}, i32 {{1}})"
        return self.add(kind, f"$.some = {text}\n$ = {merge}", *operands, self.value(kind, 0))

    def from_array(self, kind: Kind, depth: int) -> Node:
        """Fill an array on the stack, and read one item back."""
        if kind.element not in STORED:
            return self.value(kind, depth)
        space = " addrspace(5)" * self.is_kernel
        text = f"""$.second = getelementptr TYPE, ptr{space} $.local, i32 1
            store TYPE {{0}}, ptr{space} $.local
            store TYPE {{1}}, ptr{space} $.second
            $.which = and i32 {{2}}, 1
            $.at = getelementptr TYPE, ptr{space} $.local, i32 $.which
            $ = load TYPE, ptr{space} $.at"""
        node = self.add(kind, text, self.value(kind, depth), self.value(kind, 0), self.value(WORD, 0))
        node.local = f"{kind}, i32 2" + f",{space}" * self.is_kernel
        return node

    def from_callee(self, kind: Kind, depth: int) -> Node:
        """Pass the value among others to a function that returns it."""
        operands = [self.value(self.shape(self.pick(ELEMENTS)), 0) for _ in range(self.random.choice([0, 1, 2, 6]))]
        place, name = self.random.randint(0, len(operands)), "@" + self.name()[1:]
        operands.insert(place, self.value(kind, depth))
        arguments = ", ".join(f"{operand.kind} {{{at}}}" for at, operand in enumerate(operands))
        node = self.add(kind, f"call TYPE {name}({arguments})", *operands)
        parameters = arguments.format(*[f"%a{at}" for at in range(len(operands))])
        node.callee = f"define internal {kind} {name}({parameters}) noinline {{\n  ret {kind} %a{place}\n}}"
        return node

    def within(self, kind: Kind, depth: int) -> tuple[list[Node], Node]:
        """A new region, and a value that is known at its end."""
        outer, self.region = self.region, []
        if self.random.random() < 0.3:
            self.store(min(depth, 1))
        result = self.value(kind, depth)
        region, self.region = self.region, outer
        return region, result

    def branch(self, kind: Kind, depth: int) -> Node:
        condition, scope = self.value(BOOLEAN, 1), self.scope.copy()
        arms = []
        for _ in range(2):
            arms.append(self.within(kind, self.random.choice([0, depth, depth])))
            self.scope = scope.copy()
        node = self.add(kind, BRANCH, condition, arms[0][1], arms[1][1])
        node.regions = [arms[0][0], arms[1][0]]
        return node

    def loop(self, kind: Kind, depth: int) -> Node:
        turns, first, name = self.value(WORD, 0), self.value(kind, 0), self.name()
        scope = self.scope.copy()
        self.scope += [Node(f"{name}.turn", WORD), *[Node(f"{name}.carried", kind)] * 3]
        head, leaves = self.within(BOOLEAN, 1) if self.random.random() < 0.5 else ([], Node("false", BOOLEAN))
        rest, updated = self.within(kind, max(depth, 1))
        self.scope = scope
        node = self.add(kind, LOOP, turns, first, leaves, updated, name=name)
        node.regions = [head, rest]
        return node
