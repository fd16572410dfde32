"""Columns become PyTorch tensors."""

import collections
import contextlib
import dataclasses
import gc
import operator
import pickle
import threading

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import headrace as hr
from headrace.torch import Loader, as_tensors


def test_dlpack_copies_nothing(arrays):
    for array in arrays:
        tensor = torch.from_dlpack(array)
        assert (tensor.data_ptr(), tensor.tolist()) == (array.ctypes.data, array.tolist())


def test_each_kind_of_column_becomes_tensors_or_lists(every_kind, dtype):
    source = every_kind.take([0, 1])
    converted = as_tensors(source)
    assert converted["matrix"].data_ptr() == source["matrix"].ctypes.data
    for name in ("masked", "ragged"):
        assert converted[name].values.data_ptr() == source[name].values.ctypes.data
    (from_worker,) = DataLoader(Loader(every_kind, 2), None, num_workers=1)
    for batch in (converted, from_worker):
        masked, ragged = batch["masked"], batch["ragged"]
        for tensor, expected in [
            (batch["scalar"], [1, 0]),
            (batch["matrix"], [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]),
            (masked.values, [1, 0]),
            (masked.filled(1), [1, 1]),
            (ragged.values, [1, 0, 1, 1]),
            (ragged.padded(5, side="left"), [[0, 1, 0, 1, 1], [0] * 5]),
        ]:
            assert (tensor.dtype, tensor.tolist()) == (getattr(torch, dtype), expected)
        assert masked.valid.tolist() == ragged.valid.tolist() == [True, False]
        assert (ragged.offsets.tolist(), ragged.lengths.tolist()) == ([0, 4, 4], [4, 0])
        assert ragged.mask(5, "left").tolist() == [[False] + [True] * 4, [False] * 5]
        assert (batch["bytes"], batch["texts"]) == ([b"a\0", b""], [None, ["b", "c"]])
        assert batch.num_rows == len(ragged) == 2


@pytest.mark.parametrize("workers", [0, 1])
def test_a_dataloader_collates_every_dtype(every_kind, dtype, workers, tmp_path):
    schema = {name: every_kind.schema[name] for name in ("scalar", "matrix")}
    dataset = hr.open(tmp_path / "kinds.tfrecord", schema=schema)
    (batch,) = DataLoader(dataset, 2, num_workers=workers)
    for name, expected in dataset.take([0, 1]).items():
        assert batch[name].numpy().dtype == expected.dtype
        assert batch[name].tolist() == expected.tolist()


def test_a_tensor_keeps_its_memory_from_the_loader(numbered):
    kept = [batch["id"] for batch in Loader(numbered(2000), 10)]
    gc.collect()
    assert torch.cat(kept).tolist() == list(range(2000))


Pair = collections.namedtuple("Pair", ["first", "second"])


def test_what_a_transform_returns_keeps_its_structure(numbered):
    def transform(batch):
        ids = batch["id"]
        return {
            "odd": [ids[::-1], np.broadcast_to(ids[1], 3), ids.astype(">i4")],
            "pair": Pair(batch["list"], collections.UserDict(id=ids)),
            "other": (np.array(["a"]), "b", None),
        }

    batch = Loader(numbered(9), 3, epoch=4, transform=transform)[1]
    assert [tensor.tolist() for tensor in batch["odd"]] == [[5, 4, 3], [4, 4, 4], [3, 4, 5]]
    assert batch["pair"].first.values.tolist() == [3, 3, 3, 5]
    assert isinstance(batch["pair"].second, collections.UserDict)
    assert torch.is_tensor(batch["pair"].second["id"])
    assert batch["other"] == (["a"], "b", None)
    assert (batch.epoch, batch.step, batch.indices.tolist()) == (4, 1, [3, 4, 5])


def test_a_part_of_a_column_cannot_be_replaced_behind_its_back(numbered):
    column = as_tensors(numbered(4).take([2, 3]))["list"]
    with pytest.raises(AttributeError):
        column.values = column.values + 100


def test_a_batch_on_a_gpu_becomes_tensors_on_the_consumers_thread(numbered, monkeypatch):
    threads = []

    def convert(result, _batch, pin):
        threads.append(threading.current_thread())
        return result

    monkeypatch.setattr("headrace._torch_steps.is_on_gpu", lambda batch: True)
    monkeypatch.setattr("headrace._torch_steps.convert", convert)
    assert list(Loader(numbered(8), 4, transform=lambda batch: batch.step)) == [0, 1]
    assert threads == [threading.current_thread()] * 2


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
def test_an_embedding_needs_the_documented_cast(every_kind):
    tokens, embedding = Loader(every_kind, 2)[0]["scalar"], torch.nn.Embedding(2, 3)
    with pytest.raises(RuntimeError, match="Long, Int"):
        embedding(tokens)
    assert embedding(tokens.long()).shape == (2, 3)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_pinning_with_no_gpu_warns_and_goes_on(numbered):
    with pytest.warns(UserWarning, match="finds no GPU"):
        loader = Loader(numbered(3), 3, pin_memory=True)
    assert loader[0]["id"].tolist() == [0, 1, 2]


def test_pinning_is_asked_of_the_ranks_own_gpu(numbered, monkeypatch):
    current = threading.local()
    current.gpu = 3  # of this thread alone

    @contextlib.contextmanager
    def device(number):
        current.gpu = number
        yield
        del current.gpu

    def pin(tensor):
        copy = tensor.clone()
        copy.pinned_for = current.gpu
        return copy

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    batches = list(Loader(numbered(40), 4, pin_memory=True))
    tensors = [t for b in batches for t in (b["id"], b["list"].values, b["list"].padded())]
    assert [tensor.pinned_for for tensor in tensors] == [3] * 30


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_batches_are_pinned(numbered):
    for batch in Loader(numbered(40), 4, pin_memory=True):
        assert all(
            t.is_pinned() for t in (batch["id"], batch["list"].values, batch["list"].padded())
        )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_cache_on_a_gpu_gives_tensors_there(numbered):
    dataset = numbered(41)
    for rank in range(2):
        options = {"batch_size": 4, "shuffle": True, "rank": rank, "world_size": 2}
        loaders = (Loader(each, **options) for each in (dataset.cache("cuda"), dataset))
        for batch, expected in zip(*loaders, strict=True):
            assert batch["id"].is_cuda
            assert batch["id"].tolist() == expected["id"].tolist()
            assert batch["list"].padded().tolist() == expected["list"].padded().tolist()
            assert batch["list"].mask().tolist() == expected["list"].mask().tolist()
    assert dataset.cache("cuda").__getitems__([7])[0]["id"] == 7


@pytest.mark.parametrize("device", ["meta", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("dtype", ["int32"])
def test_a_batch_moves_whole_to_a_device_even_one_on_a_gpu(every_kind, device):
    Box = dataclasses.make_dataclass("Box", ["item"], frozen=True)

    def transform(batch):
        return {**batch, "more": [Pair(batch["scalar"], {"box": Box(torch.ones(1))})]}

    batch = Loader(every_kind, 2, epoch=3, transform=transform)[0]
    moved = batch.to(device, non_blocking=True)
    masked, ragged, (pair,) = moved["masked"], moved["ragged"], moved["more"]
    tensors = [moved["scalar"], masked.values, masked.valid, masked.filled(1), masked == 1]
    tensors += [ragged.values, ragged.offsets, ragged.lengths, ragged.padded(), ragged.mask()]
    tensors += [pair.first, pair.second["box"].item, pickle.loads(pickle.dumps(ragged)).values]
    assert {tensor.device.type for tensor in tensors} == {device}
    assert (moved["bytes"], moved.epoch, moved.num_rows) == (batch["bytes"], 3, 2)
    assert moved.seeds is batch.seeds
    assert batch["ragged"].padded().is_cpu
    if device == "cuda":
        assert ragged.padded().tolist() == ragged.to("cpu").padded().tolist() != []


@pytest.mark.parametrize("dtype", ["int32"])
def test_columns_of_tensors_compare_by_row_or_raise(every_kind):
    batch = Loader(every_kind, 2)[0]
    masked = batch["masked"]
    assert (masked == 0).tolist() == (masked < 1).tolist() == [False, False]
    assert (masked == masked).tolist() == (batch["scalar"] == masked).tolist() == [True, False]
    assert (masked != 1).tolist() == [False, True]
    for compare in (operator.eq, operator.ne):
        with pytest.raises(TypeError, match="cannot be compared"):
            compare(batch["ragged"], 1)
