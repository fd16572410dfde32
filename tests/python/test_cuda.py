"""Buffers and data sets on a GPU, and their way into PyTorch, JAX and CuPy."""

import os
import pickle
import threading
import time

import numpy as np
import pytest

import headrace as hr
from support import plain, rows, run_python, write

HAS_GPU = hr.cuda.is_available()
needs_gpu = pytest.mark.skipif(
    not HAS_GPU and not os.environ.get("HEADRACE_REQUIRE_GPU"), reason="there is no GPU"
)
# Importing the frameworks raises warnings that are not ours to mend.
pytestmark = pytest.mark.filterwarnings("default")

VALUES = np.random.default_rng(0).zipf(1.4, (30, 7, 100)).clip(0, 120)


@pytest.fixture
def torch():
    if os.environ.get("HEADRACE_REQUIRE_GPU"):
        return __import__("torch")
    return pytest.importorskip("torch")


def test_the_driver_is_not_loaded_until_a_gpu_is_asked_for():
    code = "import headrace; headrace.compress([1])[0]; print(open('/proc/self/maps').read())"
    assert "libcuda" not in run_python(code)


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_asking_for_a_missing_gpu_says_why_and_loses_nothing():
    buffer = hr.compress(VALUES)
    with pytest.raises(RuntimeError, match=r"no NVIDIA driver|without CUDA|find a GPU"):
        buffer.to("cuda")
    assert np.array_equal(buffer.to("cpu").decompress(), VALUES)


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:one", 0, None])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(ValueError, match='"cuda"'):
        hr.compress(VALUES).to(device)


@needs_gpu
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float32", "int64"])
def test_a_buffer_moves_to_the_gpu_and_back(dtype):
    values = VALUES.astype(dtype)
    buffer = hr.compress(values)
    there = buffer.to("cuda")
    assert (buffer.device, there.device) == ("cpu", "cuda:0")
    assert there.descriptor == buffer.descriptor
    array = there.decompress()
    assert (array.shape, array.dtype, array.device) == (values.shape, values.dtype, "cuda:0")
    assert np.array_equal(array.to_host(), values)
    assert np.array_equal(there.copy().to("cpu").decompress(), values)
    assert np.array_equal(there, values)
    assert there.to_bytes() == pickle.loads(pickle.dumps(there)).to_bytes() == buffer.to_bytes()


@needs_gpu
def test_rows_of_a_buffer_decode_on_the_gpu():
    there = hr.compress(VALUES).to("cuda")
    for index in (3, -1, slice(5, 20), slice(9, 2), (4, slice(2, None)), (1, 2, 3), ()):
        assert np.array_equal(there[index].to_host(), VALUES[index])
    for index in (30, slice(0, 9, 2), (slice(1), 2), [1, 2]):
        with pytest.raises(IndexError):
            there[index]
    with pytest.raises(TypeError, match="to_host"):
        np.asarray(there[0])


@needs_gpu
def test_what_a_gpu_cannot_decode_is_refused_when_it_moves():
    with pytest.raises(ValueError, match="zstd"):
        hr.compress(VALUES, "zstd").to("cuda")
    damaged = bytearray(hr.compress(VALUES).to_bytes())
    damaged[-20] ^= 1
    with pytest.raises(hr.DataError, match=r"chunk \d+ of the buffer's values is damaged"):
        hr.CompressedBuffer.from_bytes(damaged).to("cuda")
    with pytest.raises(RuntimeError, match="there is no cuda:99"):
        hr.compress(VALUES).to("cuda:99")


@needs_gpu
def test_an_array_on_the_gpu_is_compressed_and_restored_there():
    array = hr.compress(VALUES).to("cuda").decompress()
    there = hr.compress(array, "cascaded", num_rles=1)
    assert there.device == "cuda:0"
    assert there.to_bytes() == hr.compress(VALUES, "cascaded", num_rles=1).to_bytes()
    out = hr.compress(VALUES * 0).to("cuda").decompress()
    assert np.array_equal(there.decompress(out).to_host(), VALUES)
    with pytest.raises(ValueError, match="cascaded"):
        hr.compress(array)
    with pytest.raises(ValueError, match="shape"):
        there.decompress(there[1:])
    with pytest.raises(TypeError, match="cuda:0"):
        there.decompress(VALUES.copy())


@needs_gpu
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "bfloat16", "float64"])
def test_tensors_go_to_and_from_pytorch(torch, dtype):
    tensor = torch.as_tensor(VALUES, device="cuda").to(getattr(torch, dtype))
    buffer = hr.compress(tensor, "cascaded")
    restored = torch.from_dlpack(buffer.to("cpu").to(tensor.device).decompress())
    assert restored.dtype == tensor.dtype
    assert torch.equal(restored, tensor)
    assert torch.equal(buffer.decompress(torch.zeros_like(tensor)), tensor)
    assert torch.from_dlpack(buffer[3:3]).shape == (0, 7, 100)
    with pytest.raises(ValueError, match="contiguous"):
        hr.compress(tensor[:, ::2], "cascaded")


@needs_gpu
@pytest.mark.parametrize("module", ["jax.numpy", "cupy"])
def test_arrays_go_to_and_from_other_frameworks(module):
    framework = pytest.importorskip(module)
    values = VALUES.astype(np.int32)
    array = framework.from_dlpack(hr.compress(values).to("cuda").decompress())
    assert array.tolist() == values.tolist()
    assert np.array_equal(hr.compress(array + 1, "cascaded"), values + 1)


@needs_gpu
def test_a_side_stream_waits_for_its_values_and_keeps_them_while_it_reads(torch):
    count = 1 << 20
    buffers = [hr.compress(np.full(count, i, np.int32)).to("cuda") for i in range(12)]
    side = torch.cuda.Stream()
    sums = []
    for i, buffer in enumerate(buffers):
        # By turns, decoding is held up and reading is.
        if i % 2:
            torch.cuda._sleep(20_000_000)
        array = buffer.decompress()
        with torch.cuda.stream(side):
            tensor = torch.from_dlpack(array)
            if not i % 2:
                torch.cuda._sleep(60_000_000)
            sums.append(tensor.sum())
        del array, tensor
    side.synchronize()
    assert [int(total) for total in sums] == [i * count for i in range(12)]


@needs_gpu
def test_a_tensor_of_the_default_stream_lasts_while_a_side_stream_reads_it(torch):
    count = 1 << 20
    buffers = [hr.compress(np.full(count, i, np.int32)).to("cuda") for i in range(12)]
    side = torch.cuda.Stream()
    sums = []
    for buffer in buffers:
        tensor = torch.from_dlpack(buffer.decompress())
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(60_000_000)
            sums.append(tensor.sum())
        tensor.record_stream(side)
        del tensor
    side.synchronize()
    assert [int(total) for total in sums] == [i * count for i in range(12)]


@pytest.fixture
def dataset(tmp_path):
    random = np.random.default_rng(1)
    records = (
        {
            "label": i % 10,
            "image": random.random(12, np.float32),
            "tokens": random.zipf(1.5, random.integers(0, 90)),
            "weight": i / 4 if i % 3 else None,
        }
        for i in range(200)
    )
    return hr.open(write(tmp_path / "a.tfrecord", records))


def listed(batch):
    return {
        name: (column.to_host() if hasattr(column, "to_host") else column).tolist()
        for name, column in batch.items()
    }


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_caching_on_a_missing_gpu_says_why(dataset):
    with pytest.raises(RuntimeError, match=r"no NVIDIA driver|without CUDA|find a GPU"):
        dataset.cache("cuda")


@needs_gpu
@pytest.mark.parametrize(
    "view",
    [lambda ds: ds, lambda ds: ds[150:20:-3], lambda ds: ds[5:].windows("tokens", 128, 100)],
    ids=["all", "slice", "windows"],
)
def test_a_cache_on_the_gpu_gives_the_batches_and_rows_of_the_cpu(dataset, view):
    ours, theirs = view(dataset.cache("cuda")), view(dataset)
    options = {"shuffle": True, "seed": 5, "rank": 1, "world_size": 3}
    for batch, expected in zip(*(ds.batches(14, **options) for ds in (ours, theirs)), strict=True):
        assert all(type(column).__module__ == "headrace.cuda" for column in batch.values())
        assert batch.indices.tolist() == expected.indices.tolist()
        assert listed(batch) == listed(expected)
    assert listed(ours.take([])) == listed(theirs.take([]))
    assert rows(ours) == rows(theirs)
    assert plain(ours[-1]) == plain(theirs[-1])


@needs_gpu
def test_a_state_saved_on_the_cpu_resumes_on_the_gpu(dataset):
    theirs = dataset.batches(16, shuffle=True, seed=2)
    batches = iter(theirs)
    next(batches)
    ours = dataset.cache("cuda").batches(16, shuffle=True)
    ours.load_state_dict(theirs.state_dict())
    assert [listed(batch) for batch in ours] == [listed(batch) for batch in batches]
    assert ours.state_dict() == theirs.state_dict()


@needs_gpu
def test_columns_on_the_gpu_have_the_parts_of_those_on_the_host(dataset):
    ours, theirs = (ds.take([9, 4, 4, 0]) for ds in (dataset.cache("cuda"), dataset))
    for name, part in [
        ("tokens", lambda column: column.values),
        ("tokens", lambda column: column.offsets),
        ("tokens", lambda column: column.lengths),
        ("tokens", lambda column: column.valid),
        ("tokens", lambda column: column.padded()),
        ("tokens", lambda column: column.padded(100, -1, "left")),
        ("tokens", lambda column: column.mask()),
        ("weight", lambda column: column.values),
        ("weight", lambda column: column.valid),
        ("weight", lambda column: column.filled(2.5)),
    ]:
        assert len(ours[name]) == 4
        np.testing.assert_array_equal(part(ours[name]).to_host(), part(theirs[name]), strict=True)
    with pytest.raises(ValueError, match="cannot pad to 1"):
        ours["tokens"].padded(1)


@needs_gpu
def test_a_cache_on_the_gpu_converts_but_does_not_pickle(dataset, tmp_path):
    cached = dataset.cache("cuda")
    hr.convert(cached, tmp_path / "a.hrp", columns=["tokens"])
    assert rows(hr.open(tmp_path / "a.hrp")) == [{"tokens": row["tokens"]} for row in rows(dataset)]
    with pytest.raises(ValueError, match="cache it in each process"):
        pickle.dumps(cached[:5])


@needs_gpu
def test_a_model_reads_batches_where_they_were_decoded(torch, dataset):
    embedding = torch.nn.Embedding(100, 4, device="cuda")
    kept = []
    for batch in dataset.cache("cuda").batches(32, shuffle=True):
        tokens = torch.from_dlpack(batch["tokens"].padded())
        embedding(tokens % 100).sum().backward()
        assert torch.from_dlpack(batch["image"]).data_ptr() == (
            torch.from_dlpack(batch["image"]).data_ptr()
        )
        kept.append((batch.indices, tokens, torch.from_dlpack(batch["weight"].valid)))
    for indices, tokens, valid in kept:
        assert tokens.tolist() == dataset.take(indices)["tokens"].padded().tolist()
        assert valid.tolist() == [i % 3 != 0 for i in indices]


@needs_gpu
def test_a_transform_of_batches_on_the_gpu_runs_on_the_consumers_thread(dataset):
    loader = dataset.cache("cuda").batches(8, transform=lambda _: threading.current_thread())
    assert set(loader) == {threading.current_thread()}


@needs_gpu
def test_a_graph_is_captured_in_mid_epoch_while_batches_are_dropped(torch, dataset):
    loader = dataset.cache("cuda").batches(4, transform=lambda b: torch.from_dlpack(b["label"]))
    labels, total = (torch.zeros(4, dtype=torch.int64, device="cuda") for _ in range(2))
    total += labels  # loads the kernel, which a capture cannot
    for _ in range(len(loader)):
        batches = iter(loader)
        held = [next(batches) for _ in range(10)]
        labels.copy_(held[-1])
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            held.clear()
            time.sleep(0.005)  # for the loader's threads to do what they will
            total += labels
        graph.replay()
    assert total.tolist() == [len(loader) * label for label in (6, 7, 8, 9)]


@needs_gpu
def test_taking_a_batch_does_not_wait_for_the_models_kernels(torch, dataset):
    cached = dataset.cache("cuda")
    indices = np.random.default_rng(0).integers(len(cached), size=20_000)
    torch.cuda._sleep(1)
    cached.take(indices)["tokens"].padded()  # loads the kernels, and fills the memory pool
    torch.cuda.synchronize()
    model_is_done = torch.cuda.Event()
    torch.cuda._sleep(4_000_000_000)
    model_is_done.record()
    tokens = cached.take(indices)["tokens"].padded()
    assert not model_is_done.query()
    assert np.array_equal(tokens.to_host(), dataset.take(indices)["tokens"].padded())


@needs_gpu
def test_a_process_exits_cleanly_in_mid_epoch(dataset, tmp_path):
    code = """
import sys, headrace as hr
batches = iter(hr.open(sys.argv[1]).cache("cuda").batches(2))
batch = next(batches)
print(batch["label"].to_host())
"""
    assert run_python(code, tmp_path / "a.tfrecord") == "[0 1]\n"
