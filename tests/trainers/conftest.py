import os

import numpy as np
import pytest

import headrace as hr
from namespace import refuse_any_network

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
os.environ["OMP_NUM_THREADS"] = "1"  # PyTorch's threads spin, which a busy machine cannot afford
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_configure():
    refuse_any_network()


@pytest.fixture
def numbered(tmp_path):
    """Makes a data set whose rows have their number as `id`, and if asked a ragged `list`."""

    def make(count, ragged=False):
        rows = [{"id": i, "list": np.full(i % 4, i)} for i in range(count)]
        columns = ["id", "list"] if ragged else ["id"]
        return hr.open(hr.convert(rows, tmp_path / f"{count}-{ragged}.hrp", columns=columns))

    return make
