"""Columns reach JAX, and a Dataset is a Grain source."""

import gc
import pickle

import grain
import jax
import jax.numpy as jnp
import pytest

import headrace as hr
from support import write


def test_dlpack_copies_nothing(arrays):
    with jax.enable_x64():
        for array in arrays:
            theirs = jnp.from_dlpack(array, copy=False)
            assert theirs.unsafe_buffer_pointer() == array.ctypes.data
            assert (theirs.dtype, theirs.tolist()) == (array.dtype, array.tolist())


def test_an_array_keeps_its_memory_from_the_loader(numbered):
    with jax.enable_x64():
        kept = [jnp.from_dlpack(batch["id"]) for batch in numbered(2000).batches(10)]
        gc.collect()
        assert [number for array in kept for number in array.tolist()] == list(range(2000))


def test_the_documented_casts_are_needed_and_work(tmp_path):
    path = write(tmp_path / "a", [{"id": 2**32 + 5, "weight": 1.5}])
    assert jnp.from_dlpack(hr.open(path).take([0])["id"]).tolist() == [5]
    with pytest.raises(hr.DataError, match="int32 cannot hold"):
        hr.open(path, schema={"id": hr.Feature("int32")}).take([0])
    halves = hr.open(path, schema={"weight": hr.Feature("bfloat16")}).take([0])["weight"]
    assert jnp.from_dlpack(halves).view(jnp.bfloat16).tolist() == [1.5]


def test_a_dataset_is_a_source_for_a_map_dataset(numbered):
    source = grain.MapDataset.source(numbered(100))
    batches = source.shuffle(0).map(lambda row: row["id"]).to_iter_dataset().batch(10)
    expected = grain.MapDataset.range(100).shuffle(0).batch(10)
    assert [batch.tolist() for batch in batches] == [batch.tolist() for batch in expected]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_grain_checkpoint_resumes_on_another_copy_of_the_dataset(numbered, workers):
    def start(dataset):
        sampler = grain.samplers.IndexSampler(len(dataset), shuffle=True, num_epochs=1, seed=0)
        return iter(grain.DataLoader(data_source=dataset, sampler=sampler, worker_count=workers))

    dataset = numbered(20)
    first, second = start(dataset), start(pickle.loads(pickle.dumps(dataset)))
    seen = [next(first)["id"] for _ in range(7)]
    second.set_state(first.get_state())
    rest = [row["id"] for row in second]
    assert rest == [row["id"] for row in first]
    assert sorted(seen + rest) == list(range(20))
