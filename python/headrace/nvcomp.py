"""The batched Cascaded streams of nvCOMP 2.2, written and read on the CPU."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from headrace import _core
from headrace._arguments import flag, plain_array, whole_number

__all__ = ["compress", "decompress"]


def compress(
    arrays: Iterable[np.ndarray[Any, Any]],
    *,
    num_rles: int = 2,
    num_deltas: int = 1,
    use_bp: bool = True,
) -> list[bytes]:
    """One stream for each array. Options that nvCOMP 2.2 would decode wrongly raise ValueError.

    Args:
        arrays: One-dimensional arrays of integers.
        num_rles: Layers of run-length encoding.
        num_deltas: Layers of differences. Layer i of runs comes before layer i of these.
        use_bp: Whether to bit-pack what the layers leave.
    """
    checked = [plain_array(array) for array in arrays]
    for number, array in enumerate(checked):
        if array.ndim == 0:
            raise TypeError("expected a list of arrays; for one array, pass [array]")
        if array.ndim != 1:
            raise ValueError(
                f"array {number} has shape {array.shape}, but a stream keeps no shape; ravel() it"
            )
    return _core.nvcomp_compress(
        checked,
        whole_number("num_rles", num_rles, bits=32),
        whole_number("num_deltas", num_deltas, bits=32),
        flag("use_bp", use_bp),
    )


def decompress(streams: Iterable[bytes | bytearray | memoryview]) -> list[np.ndarray[Any, Any]]:
    """The array in each stream.

    Args:
        streams: What `compress` or nvCOMP 2.2 wrote.

    Raises:
        DataError: A stream is damaged. The error's `record` is that stream's number.
    """
    if isinstance(streams, bytes | bytearray | memoryview):
        raise TypeError("expected a list of streams; for one stream, pass [stream]")
    return _core.nvcomp_decompress([np.frombuffer(stream, np.uint8) for stream in streams])
