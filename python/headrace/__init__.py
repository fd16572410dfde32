"""Shuffled, resumable training batches from the files that data sets ship in."""

from headrace import cuda, nd4j, nvcomp
from headrace._batch import Batch
from headrace._compress import BufferDescriptor, CompressedBuffer, compress
from headrace._convert import convert
from headrace._core import Bytes, Masked, Ragged, __version__
from headrace._dataset import Dataset
from headrace._errors import Damage, DataError
from headrace._feature import Feature
from headrace._loader import Loader
from headrace._mix import concat, mix
from headrace._open import open
from headrace._records import Records, records
from headrace._varlen_array import VarLenArray
from headrace._writer import RecordWriter

__all__ = [
    "Batch",
    "BufferDescriptor",
    "Bytes",
    "CompressedBuffer",
    "Damage",
    "DataError",
    "Dataset",
    "Feature",
    "Loader",
    "Masked",
    "Ragged",
    "RecordWriter",
    "Records",
    "VarLenArray",
    "__version__",
    "compress",
    "concat",
    "convert",
    "cuda",
    "mix",
    "nd4j",
    "nvcomp",
    "open",
    "records",
]

# So that help and pickles name no private module.
for _name in __all__:
    if callable(_public := globals()[_name]):
        _public.__module__ = __name__
