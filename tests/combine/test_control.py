"""Control-flow passes keep what a function computes."""

from random import Random

from refinement import parsed

from lanewise.analysis.graph import control_flow
from lanewise.analysis.verifier import verify
from lanewise.combine.control import lower_switches, simplify_control_flow
from lanewise.combine.loops import hoist_invariants
from lanewise.interpret.calls import call
from lanewise.ir import opcodes as op


def random_graph(random):
    """Any graph, irreducible ones too. Each block changes a sum and burns fuel; some are empty, or branch on constants."""
    count = random.randint(2, 7)
    edges = {"entry": ["b0"]}
    for n in range(count):
        edges[f"b{n}"] = [f"go{n}", "exit"]
        edges[f"go{n}"] = [f"{random.choice('bbe')}{random.randrange(count)}" for _ in range(random.choice([1, 2, 6]))]
        edges[f"e{n}"] = [f"b{random.randrange(count)}"]

    def phi(kind, block):
        sources = [source for source, targets in edges.items() for target in targets if target == block]
        names = {source: source.replace("go", "b") for source in sources}
        return ", ".join(f"[%{kind}.{names[source]}, %{source}]" for source in sources)

    text = "define i32 @f(i32 %sum.entry, i32 %fuel.entry) {\nentry:\n br label %b0\n"
    for n in range(count):
        for block in (f"e{n}", f"b{n}"):
            suffix = f"in{n}" if block[0] == "b" else block
            text += f"{block}:\n"
            for kind in ("sum", "fuel"):
                text += f" %{kind}.{suffix} = " + (
                    f"phi i32 {phi(kind, block)}\n" if phi(kind, block) else "add i32 0, 0\n"
                )
            text += f" br label %{edges[block][0]}\n" if block[0] == "e" else ""
        text += f" %k{n} = mul i32 %sum.entry, {2 * n + 3}\n %t{n} = mul i32 %sum.in{n}, 5\n"
        text += f" %sum.b{n} = add i32 %t{n}, %k{n}\n %fuel.b{n} = add i32 %fuel.in{n}, -1\n"
        text += f" %more{n} = icmp sgt i32 %fuel.b{n}, 0\n br i1 %more{n}, label %go{n}, label %exit\ngo{n}:\n"
        text += f" %low{n} = urem i32 %sum.b{n}, 9\n %odd{n} = trunc i32 %low{n} to i1\n"
        first, *rest = edges[f"go{n}"]
        if len(rest) == 1:
            text += (
                f" br i1 {random.choice([f'%odd{n}', f'%odd{n}', 'true', 'false'])}, label %{first}, label %{rest[0]}\n"
            )
        else:
            cases = " ".join(f"i32 {k}, label %{to}" for k, to in zip(random.sample(range(9), 5), rest, strict=False))
            text += f" switch i32 %low{n}, label %{first} [{cases}]\n"
    return text + f"exit:\n %r = phi i32 {phi('sum', 'exit')}\n ret i32 %r\n}}\n"


def test_random_graphs_compute_the_same_after_each_pass():
    inputs = [[seed, 9] for seed in (1, 2, 77)]
    for seed in range(40):
        module = parsed(random_graph(Random(seed)))
        function = module.functions["f"]
        wanted = [call(module, "f", args) for args in inputs]
        for step in (lower_switches, simplify_control_flow, hoist_invariants):
            step(function)
            verify(function)
            assert [call(module, "f", args) for args in inputs] == wanted, (seed, step.__name__)
        assert all(inst.op is not op.SWITCH for inst in function.insts())


def test_an_invariant_product_leaves_the_loop_and_a_division_stays():
    function = parsed("""
define i32 @f(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %product = mul i32 %a, %b
  %quotient = udiv i32 %product, %b
  %next = add i32 %i, %quotient
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}""").functions["f"]
    hoist_invariants(function)
    graph = control_flow(function)
    depths = {inst.op: graph.depth(inst.block) for inst in function.insts()}
    assert (depths[op.MUL], depths[op.UDIV], depths[op.ADD]) == (0, 1, 1)
