import os

import numpy as np
import pytest

import headrace as hr
from support import write

os.environ["JAX_PLATFORMS"] = "cpu"  # or it would look for a TPU on the network
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
os.environ["OMP_NUM_THREADS"] = "1"  # PyTorch's threads spin, which a busy machine cannot afford


@pytest.fixture
def numbered(tmp_path):
    """Makes a data set of one file, whose rows have their number and a list."""

    def make(count):
        rows = ({"id": i, "list": np.full(i % 4, i)} for i in range(count))
        schema = {"id": hr.Feature("int64"), "list": hr.Feature("int64", [None])}
        return hr.open(write(tmp_path / f"{count}.tfrecord", rows), schema=schema)

    return make


@pytest.fixture(
    params=["bool", "bfloat16"]
    + [f"float{bits}" for bits in (16, 32, 64)]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
def dtype(request):
    return request.param


@pytest.fixture
def every_kind(tmp_path, dtype):
    """Two rows with each kind of column."""
    rows = [
        {"scalar": 1, "matrix": [1, 0, 0, 1], "masked": 1, "ragged": [1, 0, 1, 1], "bytes": b"a\0"},
        {"scalar": 0, "matrix": [0, 1, 1, 0], "bytes": b"", "texts": [b"b", b"c"]},
    ]
    schema = {
        "scalar": hr.Feature(dtype),
        "matrix": hr.Feature(dtype, [2, 2]),
        "masked": hr.Feature(dtype, nullable=True),
        "ragged": hr.Feature(dtype, [None], nullable=True),
        "bytes": hr.Feature("bytes"),
        "texts": hr.Feature("string", [None], nullable=True),
    }
    return hr.open(write(tmp_path / "kinds.tfrecord", rows), schema=schema)


@pytest.fixture
def arrays(every_kind):
    """Every array that those columns give."""
    batch = every_kind.take([0, 1])
    masked, ragged, text = batch["masked"], batch["ragged"], batch["bytes"]
    return [
        *(batch["scalar"], batch["matrix"], masked.values, masked.valid, masked.filled(1)),
        *(ragged.values, ragged.offsets, ragged.valid, ragged.padded(), ragged.mask()),
        *(text.values, text.offsets, batch["texts"].values.values),
    ]
