import contextlib
import itertools
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from headrace import _core
from headrace._arguments import Path, Paths, choice, flag, name_list, whole_number
from headrace._compress import codec_options
from headrace._dataset import Dataset, open_core
from headrace._feature import Feature, to_core
from headrace._records import Records
from headrace._urls import StorageOptions, located, returned
from headrace._writer import RecordWriter


@contextlib.contextmanager
def _opened(
    source: Any,
    folder: str | None,
    columns: Iterable[str] | None,
    schema: Mapping[str, Feature] | None,
    storage_options: StorageOptions,
) -> Iterator[_core.Dataset]:
    if isinstance(source, Dataset | Records):
        whole = columns is None and schema is None
        yield (
            source._core
            if whole
            else source._core.with_columns(name_list(columns), to_core(schema))
        )
        return
    is_path = isinstance(source, str | bytes | os.PathLike)
    items: Iterator[Any] = iter([source] if is_path else source)
    first = list(itertools.islice(items, 1))
    if not first or not isinstance(first[0], Mapping):
        yield open_core([*first, *items], columns, schema, storage_options=storage_options)
        return
    # The exact schema is known only after the last row, so the rows wait in a file with no name.
    with tempfile.TemporaryFile(dir=folder) as spool:
        path = f"/proc/self/fd/{spool.fileno()}"
        with RecordWriter(path, atomic=False) as writer:
            for row in itertools.chain(first, items):
                writer.write(row)
        # As columns, so that they are not copied as the Examples that they are in that file.
        yield open_core(path, columns, schema, payload="example").with_columns(None, None)


def convert(
    source: Paths | Dataset | Records | Iterable[Mapping[str, Any]],
    dest: Path,
    *,
    format: str | None = None,
    columns: Iterable[str] | None = None,
    schema: Mapping[str, Feature] | None = None,
    shards: int = 1,
    shuffle: bool = False,
    seed: int = 0,
    compression: str | None = None,
    codec: str = "auto",
    storage_options: StorageOptions = None,
) -> list[Any]:
    """Writes every row of `source`, in bounded memory, and returns the data files made.

    They take their names only once all are whole, so a failure leaves nothing behind.

    Args:
        source: A data set, what `open` takes, or dicts as `RecordWriter.write` takes them.
        dest: Its extension picks the format: .hrp (a pack), .tfrecord, .rec, .bin or .jsonl.
        format: "pack", "tfrecord", "recordio", "megatron" or "jsonl", whatever the extension.
        columns: As for `open`.
        schema: As for `open`.
        shards: With more than one, train.hrp becomes train-00000-of-00008.hrp and so on.
        shuffle: Shuffles all rows.
        seed: The seed of that shuffle.
        compression: For TFRecord: "gzip", "zlib", "snappy" or "none". A name in .gz means gzip.
        codec: For a pack: "auto", "cascaded", "zstd" or "none", as for `compress`.
        storage_options: For the URLs among `source` and `dest`, as fsspec takes them.
    """
    path = located(dest, storage_options)
    options = (
        choice("format", format),
        whole_number("shards", shards, least=1),
        flag("shuffle", shuffle),
        whole_number("seed", seed),
        choice("compression", compression),
        codec_options(codec),
    )
    folder = None if _core.is_url(path) else os.path.dirname(path) or "."
    with _opened(source, folder, columns, schema, storage_options) as core:
        told = len(core.warnings())
        paths = _core.convert(core, path, *options)
    for message in core.warnings()[told:]:
        warnings.warn(message, stacklevel=2)
    return returned(paths)
