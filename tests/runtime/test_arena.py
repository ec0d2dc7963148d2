import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ge.runtime import Block, plan_arena

BLOCKS = st.lists(
    st.builds(
        lambda size, first, length: Block(size, first, first + length),
        st.integers(0, 5000),
        st.integers(0, 12),
        st.integers(0, 5),
    ),
    max_size=25,
)


@given(blocks=BLOCKS, data=st.data())
def test_blocks_that_live_together_never_overlap_at_any_sizes(blocks, data):
    sizes = [data.draw(st.integers(0, 9000)) for _ in blocks]
    starts, total = plan_arena(blocks).offsets(sizes)
    assert all(s % 64 == 0 and s + size <= total for s, size in zip(starts, sizes, strict=True))
    for a, b in itertools.combinations(range(len(blocks)), 2):
        if blocks[a].first <= blocks[b].last and blocks[b].first <= blocks[a].last:
            assert starts[a] + sizes[a] <= starts[b] or starts[b] + sizes[b] <= starts[a]


@given(blocks=BLOCKS)
def test_the_reported_figures_are_those_of_the_planned_sizes(blocks):
    blocks = [block._replace(size=64 * (block.size + 1)) for block in blocks]
    plan = plan_arena(blocks)
    assert (
        max(plan.live_bytes, default=0)
        <= plan.offsets([b.size for b in blocks])[1]
        <= plan.arena_bytes
    )
    for step, live in enumerate(plan.live_bytes):
        assert live == sum(block.size for block in blocks if block.first <= step <= block.last)


def test_a_chain_needs_two_buffers():
    assert plan_arena([Block(640, step, step + 1) for step in range(5000)]).arena_bytes == 1280


def branches(width, rng):
    """Each has a short-lived block and a result. The results are used up in a random order."""
    ends = 2 * width + rng.permutation(width)
    sizes = 64 * rng.integers(1, 50, (width, 2))
    return [
        Block(int(size), *lifetime)
        for n in range(width)
        for size, lifetime in zip(
            sizes[n], [(2 * n, 2 * n + 1), (2 * n + 1, int(ends[n]))], strict=True
        )
    ]


def scattered(width, rng):
    firsts, lengths, sizes = rng.integers(1, [[2 * width], [width], [50]], (3, 2 * width)).tolist()
    return [Block(64 * s, f, f + n) for f, n, s in zip(firsts, lengths, sizes, strict=True)]


@pytest.mark.parametrize(("make", "waste"), [(branches, 1.02), (scattered, 1.15)])
def test_a_wide_plan_is_valid_tight_and_linear(make, waste, rng):
    blocks = make(600, rng)
    plan = plan_arena(blocks)
    assert sum(len(below) for _, below in plan.stacking) <= 3 * len(blocks)
    assert plan.arena_bytes <= waste * max(plan.live_bytes)

    _, first, last = np.array(blocks).T
    sizes = rng.integers(1, 9000, len(blocks))
    starts = np.array(plan.offsets(sizes.tolist())[0])
    meet = (first[:, None] <= last) & (first <= last[:, None])
    overlap = (starts[:, None] < starts + sizes) & (starts < (starts + sizes)[:, None])
    assert np.count_nonzero(meet & overlap) == len(blocks)  # each with itself
