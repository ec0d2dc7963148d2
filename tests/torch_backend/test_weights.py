"""Weights are packed once, and never stale."""

import copy
import gc
import weakref

import pytest
import torch
from torch import nn

from ge.error import GeError
from tests.torch_backend.eager import assert_same, compiled

pytestmark = pytest.mark.models

WIDTH = 512


def other_state(model):
    return {name: torch.randn_like(tensor) / 20 for name, tensor in model.state_dict().items()}


CHANGES = {
    "one element in place": lambda m: m.weight[3, 5].add_(1),
    "load_state_dict": lambda m: m.load_state_dict(other_state(m)),
    "load_state_dict, assigning": lambda m: m.load_state_dict(other_state(m), assign=True),
    "a new parameter": lambda m: setattr(m, "weight", nn.Parameter(m.weight * 2)),
    "new data": lambda m: setattr(m.weight, "data", m.weight * 2),
    "through data": lambda m: m.weight.data.mul_(2),
    "through NumPy": lambda m: m.weight.detach().numpy().fill(0.01),
    "one element, through data": lambda m: m.weight.data[3, 5].add_(1),
    "two columns swapped, through data": lambda m: m.weight.data[:, :4:2].copy_(
        m.weight[:, [2, 0]]
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen_and_packed_once(change, built):
    model, x = nn.Linear(WIDTH, WIDTH), torch.randn(2, WIDTH)
    fast = compiled(model)
    fast(x), fast(x)

    CHANGES[change](model)

    for _ in range(2):
        assert_same(fast(x), model(x))
    assert [len(each.inputs) for each in built] == [1, 1]


def offload_and_restore(model):
    saved, storage = model.weight.clone(), model.weight.untyped_storage()
    storage.resize_(0)
    model.squatter = torch.full_like(saved, 7)  # likely at the address that has just become free
    storage.resize_(saved.nbytes)
    model.weight.copy_(saved)


MOVES = {
    "share_memory": nn.Module.share_memory,
    "a larger storage": lambda m: m.weight.untyped_storage().resize_(2 * m.weight.nbytes),
    "offloaded and restored": offload_and_restore,
    "set_": lambda m: m.weight.set_(m.weight * 2),
    "to and fro": lambda m: m.double().float(),
}


@pytest.mark.parametrize("hashes", ["true", "false"])
@pytest.mark.parametrize("move", MOVES)
def test_memory_that_a_weight_has_left_is_not_read(move, hashes, monkeypatch):
    model, x = nn.Linear(WIDTH, WIDTH), torch.randn(2, WIDTH)
    fast = compiled(model, options={"ge.torch.hashWeights": hashes})
    fast(x)
    hashed = []  # freed memory is often still readable, so a crash cannot be counted on
    monkeypatch.setattr("ge_torch._weights._digest", lambda m: hashed.append(m.ctypes.data))

    MOVES[move](model)

    assert_same(fast(x), model(x))
    assert set(hashed) <= {weight.data_ptr() for weight in model.parameters()}


@pytest.mark.parametrize("emptied", ["weight", "input"])
def test_a_tensor_whose_storage_is_gone_is_an_error(emptied):
    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    fast = compiled(model)
    fast(x)
    (x if emptied == "input" else model.weight).untyped_storage().resize_(0)
    with pytest.raises(GeError, match="its storage has been resized to 0"):
        fast(x)


def test_results_outlive_the_memory_of_weights_and_inputs():
    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    results = compiled(lambda x: (x.clone(), model.weight.clone(), model.bias * 1))(x)
    expected = [tensor.clone() for tensor in (x, model.weight, model.bias)]
    for tensor in x, model.weight, model.bias:
        tensor.zero_().share_memory_()
    assert_same(list(results), expected)


def test_recorded_changes_need_no_hash(monkeypatch):
    monkeypatch.delattr("xxhash.xxh3_64")
    model, x = nn.Linear(WIDTH, WIDTH), torch.randn(2, WIDTH)
    fast = compiled(model, options={"ge.torch.hashWeights": "false"})
    fast(x)
    model.weight[3, 5] += 1
    assert_same(fast(x), model(x))


def test_unpacked_weights_show_every_write(built):
    model, x = nn.Linear(WIDTH, WIDTH), torch.randn(2, WIDTH)
    fast = compiled(model, options={"ge.torch.packWeights": "false"})
    fast(x)
    model.weight.data[3, 5] += 1
    assert_same(fast(x), model(x))
    assert len(built) == 1


def test_weights_that_threads_hash_show_every_write():
    model, x = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(3))), torch.randn(2, 1024)
    fast = compiled(model)
    for layer in model:
        fast(x)
        layer.weight.data[3, 5] += 1
        assert_same(fast(x), model(x))


def test_a_large_embedding_table_is_read_in_place(built):
    model, ids = nn.Sequential(nn.Embedding(4096, WIDTH), nn.Linear(WIDTH, 8)), torch.arange(5)
    fast = compiled(model, options={"ge.torch.hashWeights": "false"})
    fast(ids)
    model[0].weight.data[3] += 1
    assert_same(fast(ids), model(ids))
    assert len(built) == 1


def test_weights_made_in_inference_mode():
    with torch.inference_mode():
        model, x = nn.Linear(WIDTH, WIDTH), torch.randn(2, WIDTH)
        fast = compiled(model, options={"ge.torch.hashWeights": "false"})
        for changed in torch.zeros(1), model.weight[3, 5], model.bias[7]:
            changed += 1
            assert_same(fast(x), model(x))


def test_modules_of_one_class_keep_their_own_weights(built):
    first = nn.Linear(4, 4)
    models, x = [first, copy.deepcopy(first), nn.Linear(4, 4)], torch.randn(2, 4)
    apply = compiled(lambda model, x: model(x))
    for model in models * 2:
        assert_same(apply(model, x), model(x))
    assert len(built) == 3


def test_packed_weights_go_with_their_module(built):
    model, apply = nn.Linear(4, 4), compiled(lambda model, x: model(x))
    apply(nn.Linear(4, 4), torch.randn(2, 4))
    apply(model, torch.randn(2, 4))
    packed = weakref.ref(built.pop())

    del model
    gc.collect()

    assert packed() is None


def test_a_weight_that_keeps_changing_is_an_input_until_it_settles(built):
    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    fast = compiled(model)
    for _ in range(20):
        model.bias += 1
        assert_same(fast(x), model(x))
    assert [len(each.inputs) for each in built] == [1, 1, 1, 2]

    for _ in range(20):
        assert_same(fast(x), model(x))
    assert [len(each.inputs) for each in built[4:]] == [1]


def test_a_buffer_that_the_model_writes(built):
    model = nn.BatchNorm1d(4).train()
    twin, fast = copy.deepcopy(model), compiled(model)
    for x in torch.randn(3, 5, 4):
        assert_same(fast(x), twin(x))
    assert_same(model.state_dict(), twin.state_dict())
    assert len(built) == 1
