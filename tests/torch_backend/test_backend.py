"""What a PyTorch program may count on, whichever operators it uses."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from ge.error import GeError, GeWarning
from tests.torch_backend.eager import assert_same, check, compiled

pytestmark = pytest.mark.models


def test_tensors_cross_without_copies(built, monkeypatch):
    fast, x = compiled(lambda x: x + 1), torch.randn(64)
    fast(x)
    (model,), seen = built, []
    run = model.run
    monkeypatch.setattr(model, "run", lambda xs: seen.extend([*xs, *run(xs)]) or seen[1:])

    y = fast(x)

    assert [array.ctypes.data for array in seen] == [x.data_ptr(), y.data_ptr()]
    assert x.resize_(1000).shape == (1000,)


def test_an_unsupported_operator_stays_in_pytorch_with_one_warning(built):
    def function(x):
        return torch.lgamma(torch.lgamma(x.exp()) + 3) * x.shape[0] + x.sin()

    fast = compiled(function)
    with pytest.warns(GeWarning, match="aten.lgamma") as caught:
        for x in torch.randn(4), torch.randn(9):
            assert_same(fast(x), function(x))
    assert [each.category for each in caught].count(GeWarning) == 1
    assert len(built) == 6  # three parts, for the first size and then for any


def test_complex_numbers_and_their_views_stay_in_pytorch():
    with pytest.warns(GeWarning):
        check(lambda x: torch.view_as_real(torch.fft.rfft(x * 2).conj() * 1j) + 1, torch.randn(8))


def test_random_numbers_are_eager_modes():
    def noisy(x):
        return nn.functional.dropout(x + torch.randn_like(x)) * torch.rand(5)

    x, state = torch.randn(5), torch.get_rng_state()
    with pytest.warns(GeWarning):
        actual = compiled(noisy)(x)
    torch.set_rng_state(state)
    assert_same(actual, noisy(x))


def test_sizes_that_depend_on_data(built):
    def positives(x):
        return x[x > 0].exp().sum() + x

    fast = compiled(positives)
    with pytest.warns(GeWarning, match="with a mask"):
        for x in torch.randn(9), -torch.ones(9), torch.ones(9):
            assert_same(fast(x), positives(x))
    assert len(built) == 2


def test_a_new_size_compiles_nothing_once_it_is_dynamic(built):
    model = nn.Sequential(nn.Conv2d(3, 4, 3, 2), nn.Upsample(scale_factor=2), nn.Flatten())
    fast = compiled(model)
    for shape in (2, 3, 8, 9), (3, 3, 10, 12), (5, 3, 17, 11), (4, 3, 6, 30):
        x = torch.randn(shape)
        assert_same(fast(x), model(x))
    assert [each.inputs[0].shape for each in built] == [(2, 3, 8, 9), (-1, 3, -1, -1)]


def test_a_size_that_is_no_polynomial(built):
    model = nn.Upsample(scale_factor=1.5, mode="linear")
    fast = compiled(lambda x: model(x.relu()), dynamic=True)
    for length in 6, 10:
        x = torch.randn(2, 3, length)
        assert_same(fast(x), model(x.relu()))
    assert len(built) == 1


def test_numbers_that_vary(built):
    def function(x, count, shift):
        return x.repeat(count) + shift

    fast, x = compiled(function, dynamic=True), torch.arange(3)
    for numbers in (2, 5), (4, -7), (3, 2**40):
        assert_same(fast(x, *numbers), function(x, *numbers))
    assert len(built) == 1


def test_inputs_are_written_even_where_they_overlap():
    def update(whole, part):
        whole.mul_(2)
        part.add_(1)
        return whole.sum()

    ours, theirs = torch.arange(6.0), torch.arange(6.0)
    with pytest.warns(GeWarning, match="as_strided"):
        assert_same(compiled(update)(ours, ours[2:4]), update(theirs, theirs[2:4]))
    assert_same(ours, theirs)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_results_share_memory_exactly_as_in_eager_mode(mode):
    def views(x):
        y, z = x + 1, x * 2
        return x[1:], x.t(), x.clone(), y, y[0], y.view(-1), y.clone(), *z.split(2, 1), (-x).t()

    def layout(tensors):
        storages = [t.untyped_storage().data_ptr() for t in tensors]
        return [*map(storages.index, storages)], [(t.stride(), t.storage_offset()) for t in tensors]

    with mode():
        x = torch.randn(3, 4)
        actual, expected = compiled(views)(x), views(x)
    assert_same(actual, expected)
    assert layout([x, *actual]) == layout([x, *expected])


@pytest.mark.parametrize("dynamic", [False, True])
def test_strides_are_eager_modes(dynamic):
    model = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    x = torch.randn(2, 3, 16, 7)[:, :, ::2]
    actual, expected = compiled(model, dynamic=dynamic)(x), model(x)
    assert_same(actual, expected)
    assert actual.stride() == expected.stride()


def test_as_strided_sees_eager_modes_memory():
    with pytest.warns(GeWarning, match="as_strided"):
        check(lambda x: (x.t() + 1)[1:].as_strided((2, 2), (1, 3), 0) * 2, torch.randn(3, 4))


def test_empty_and_scalar_tensors():
    check(lambda x, s: (x.view(3, 0, 2) + s, x.sum(0), s * s), torch.ones(0, 6), torch.tensor(2.0))


def test_a_call_that_needs_gradients_is_left_to_pytorch(built):
    model, x = nn.Linear(3, 1), torch.randn(1, 3)
    fast = compiled(model)
    with torch.enable_grad(), pytest.warns(GeWarning, match=r"torch\.no_grad"):
        fast(x).backward()
    assert_same(model.weight.grad, x)
    assert not built

    assert_same(fast(x), model(x))
    assert len(built) == 1


def test_a_frozen_model_needs_no_context(built):
    with torch.enable_grad():
        check(nn.Linear(3, 2).requires_grad_(False), torch.randn(1, 3))
    assert len(built) == 1


def test_options_are_ges(built):
    check(lambda x: x.relu(), torch.randn(3), options={"ge.engine": "host"})
    assert built[0].summary()["engines"] == {"host": 1}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"options": {"max_autotune": True}}, "options map str to str"),
        ({"options": {"ge.torch.packWeights": "maybe"}}, r"it takes false\|true"),
        ({"mode": "max-autotune"}, "no mode 'max-autotune'"),
    ],
)
def test_a_setting_that_ge_lacks_is_refused(settings, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        compiled(lambda x: x + 1, **settings)(torch.ones(2))


def test_a_misspelt_option_gets_a_warning():
    with pytest.warns(Warning, match=r"no option ge\.torch\.hashweights"):
        compiled(lambda x: x + 1, options={"ge.torch.hashweights": "false"})(torch.ones(2))


def test_an_index_out_of_range_is_an_error():
    with pytest.raises(GeError, match="embedding"):
        compiled(nn.Embedding(4, 2))(torch.tensor([1, 4]))


def test_threads_follow_pytorchs(built):
    fast, before = compiled(lambda x: x + 1), torch.get_num_threads()
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            fast(torch.ones(2))
            assert built[-1].threads == count
    finally:
        torch.set_num_threads(before)


def test_many_threads_may_call_one_model(built):
    model, xs = nn.Linear(8, 8).requires_grad_(False), torch.randn(32, 2, 8)
    fast = torch.no_grad()(compiled(model))
    fast(xs[0])
    with ThreadPoolExecutor(4) as pool:
        assert_same(torch.stack([*pool.map(fast, xs)]), model(xs))
    assert len(built) == 1
