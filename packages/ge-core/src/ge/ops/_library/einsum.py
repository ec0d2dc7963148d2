"""Einstein summation."""

from collections.abc import Collection
from typing import NamedTuple

from ge.graph import dims
from ge.ops import NUMBERS, Attr, Builder, DynamicInput, Operator, Output, Term, operator
from ge.ops._library._composing import positions


class _Labelled(NamedTuple):
    """A tensor with a label for each axis. An ellipsis has numbers, counted from its end."""

    tensor: Term
    labels: list[str]

    def arranged(self, *groups: list[str]) -> Term:
        """With the labels of `groups` in order, and a unit axis for each that it lacks."""
        wanted = [label for group in groups for label in group]
        moved = self.tensor.transpose(*(self.labels.index(n) for n in wanted if n in self.labels))
        return moved[tuple(slice(None) if label in self.labels else None for label in wanted)]

    def summed(self, kept: Collection[str]) -> "_Labelled":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return _Labelled(self.tensor.sum(axes), [label for label in self.labels if label in kept])


@operator
class Einsum(Operator):
    """The sum of products that `equation` describes, as in `np.einsum`."""

    widens = True

    x = DynamicInput(NUMBERS)
    equation = Attr(str)
    N = Attr(int)
    y = Output(like=x)

    def expand(self, op: Builder, x: list[Term]) -> Term:
        left, arrow, right = self.equation.replace(" ", "").partition("->")
        if len(terms := left.split(",")) != len(x):
            raise ValueError(f"{self.equation!r} does not have {len(x)} operands")
        operands = [self._without_repeats(op, *pair) for pair in zip(x, terms, strict=True)]
        known = {label for operand in operands for label in operand.labels}
        if not arrow:
            right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
        result = _labels(right, sum(map(str.isdigit, known)))
        if unknown := set(result) - known:
            raise ValueError(f"no operand of {self.equation!r} has the axis {min(unknown)!r}")
        total = operands.pop(0)
        while operands:  # the one that shares most axes comes next, to avoid outer products
            shares = [len({*operand.labels} & {*total.labels}) for operand in operands]
            other = operands.pop(shares.index(max(shares)))
            needed = {*result, *(label for operand in operands for label in operand.labels)}
            total = self._contracted(total, other, needed)
        return total.summed(result).arranged(result)

    def _without_repeats(self, op: Builder, x: Term, term: str) -> _Labelled:
        """An operand, with the diagonal of any two axes that have one label."""
        letters = term.replace("...", "", 1)
        labels = _labels(term, x.rank - len(letters))
        if len(labels) != x.rank or not all(map(str.isalpha, letters)):
            raise ValueError(f"the term {term!r} does not fit the shape {dims.show(x.shape)}")
        while twice := next((label for label in labels if labels.count(label) > 1), None):
            for _ in range(2):
                x = x.moveaxis(labels.index(twice), -1)
                labels.remove(twice)
                labels.append("")
            size = self.same(x.shape[-2], x.shape[-1], f"the axes {twice!r} differ")
            flat = x.reshape(*x.shape[:-2], size * size)
            x, labels[-2:] = op.GatherV2(flat, positions(op, size) * (size + 1), -1), [twice]
        return _Labelled(x, labels)

    def _contracted(self, a: _Labelled, b: _Labelled, needed: set[str]) -> _Labelled:
        """The product of two operands as one of matrices, summed over what is not `needed`."""
        a, b = a.summed({*needed, *b.labels}), b.summed({*needed, *a.labels})
        shared = [label for label in a.labels if label in b.labels]
        batch, inner = ([n for n in shared if (n in needed) == kept] for kept in (True, False))
        rows, columns = ([label for label in side.labels if label not in shared] for side in (a, b))
        labels = [*batch, *rows, *columns]
        if not inner:
            return _Labelled(a.arranged(labels) * b.arranged(labels), labels)
        sides = a.arranged(batch, rows, inner), b.arranged(batch, columns, inner)
        depth = [
            self.same(m, n, "the summed axes differ") if 1 not in (m, n) else m * n
            for m, n in zip(*(side.shape[-len(inner) :] for side in sides), strict=True)
        ]
        outer = [side.shape[len(batch) : -len(inner)] for side in sides]
        left, right = (
            side.broadcast_to(*side.shape[: -len(inner)], *depth).reshape(
                *side.shape[: len(batch)], dims.product(sizes), dims.product(depth)
            )
            for side, sizes in zip(sides, outer, strict=True)
        )
        y = left @ right.moveaxis(-1, -2)
        return _Labelled(y.reshape(*y.shape[:-2], *outer[0], *outer[1]), labels)


def _labels(term: str, spare: int) -> list[str]:
    head, ellipsis, tail = term.partition("...")
    return [*head, *(str(n) for n in reversed(range(spare)) if ellipsis), *tail]
