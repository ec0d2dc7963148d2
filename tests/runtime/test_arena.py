import itertools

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
