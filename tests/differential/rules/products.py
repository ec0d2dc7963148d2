"""Matrix products and recurrences."""

from tests.differential.builder import SIZES, SMALL_SIZES, rule
from tests.differential.values import F32, I32, ONE, is_fixed, need


@rule(7)
def matmul(b, x):
    need(x.rank and x.dtype.itemsize > 1)
    inner, outer = x.shape[-1], b.size(varying=0.15)
    scale = max(*inner, 1) ** -0.5
    batch = [size if b.chance(0.7) else ONE for size in x.shape[:-2]] * b.chance(0.4)
    if x.rank > 1 and b.chance(0.15):
        b.add("MatMul", b.tensor([*batch, outer, x.shape[-2]], x.dtype, scale), x)
    elif x.rank > 1 and b.chance(0.15):
        b.add("MatMul", x, b.swapped(x))
    else:
        shape = [inner] if b.chance(0.1) else [*batch, inner, outer]
        b.add("MatMul", x, b.tensor(shape, x.dtype, scale))


@rule(4)
def gemm(b, x):
    need(x.rank == 2 and x.is_float)
    turns_x, turns_weights, columns = b.flag(), b.flag(), b.size(varying=0.15)
    rows, inner = reversed(x.shape) if turns_x else x.shape
    shape = [columns, inner] if turns_weights else [inner, columns]
    weights = b.tensor(shape, x.dtype, max(*inner, 1) ** -0.5)
    addend = b.maybe(b.tensor(b.pick([[], [columns], [rows, ONE], [rows, columns]]), x.dtype), 0.7)
    factors = {"alpha": b.pick([1.0, 0.5]), "beta": b.pick([1.0, 1.0, -2.0, 0.0])}
    b.add("Gemm", x, weights, addend, transA=turns_x, transB=turns_weights, **factors)


@rule(1)
def einsum(b, x):
    need(x.rank >= 2 and x.is_float and x.is_filled)
    left = "abcdef"[: x.rank]
    shared = b.random.sample(left, b.between(1, 2))
    shape = [*(x.shape[left.index(letter)] for letter in shared), b.size(SMALL_SIZES)]
    kept = b.random.sample(left + "z", b.between(1, x.rank))
    equation = f"{left},{''.join(shared)}z->{''.join(kept)}"
    b.add("Einsum", x, b.tensor(shape, x.dtype), equation=equation)


@rule(1)
def recurrent(b, x):
    need(x.rank == 3 and x.dtype == F32 and is_fixed(x.shape[2]) and x.is_filled)
    length, batch, width = x.shape
    (op, gates), hidden = b.pick([("LSTM", 4), ("GRU", 3), ("RNN", 1)]), b.pick(SIZES[:20])
    direction = b.pick(["forward", "reverse", "bidirectional"])
    ways, rows = 1 + (direction == "bidirectional"), gates * hidden
    shapes = [ways, rows, width], [ways, rows, hidden], [ways, 2 * rows]
    weights = [b.tensor(shape, F32, 0.15) for shape in shapes]
    lengths = b.maybe(b.tensor([batch], I32, span=(1, min(length) + 1)), 0.3)
    state = b.maybe(b.tensor([ways, batch, hidden], F32), 0.4)
    attributes = {"hidden_size": hidden, "direction": direction}
    if op == "GRU":
        attributes["linear_before_reset"] = b.flag()
    b.add(op, x, *weights, lengths, state, outputs=2, **attributes)
