"""The files of ND4J's `Nd4j.write` and `DataSet.save`."""

import os
from typing import Any

import numpy as np

from headrace import _core
from headrace._arguments import Path, choice, plain_array

__all__ = ["load", "save"]


def load(path: Path) -> Any:
    """The file's array, row-major and in native byte order, decompressed if need be.

    A saved DataSet gives a dict of arrays, and several arrays back to back give a list.

    Args:
        path: A file that ND4J wrote.
    """
    named = _core.nd4j_load(os.fsdecode(path))
    if named[0][0]:
        return dict(named)
    arrays = [array for _, array in named]
    return arrays if len(arrays) > 1 else arrays[0]


def save(path: Path, array: np.ndarray[Any, Any], compression: str | None = None) -> None:
    """Writes an array for `Nd4j.read`. The file appears only once it is whole.

    Args:
        path: The file to write.
        array: An array of numbers.
        compression: "gzip", or by default none.
    """
    array = plain_array(array)
    _core.nd4j_save(os.fsdecode(path), array, array.shape, choice("compression", compression))
