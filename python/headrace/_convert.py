import itertools
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from headrace import _core
from headrace._arguments import Path, Paths, choice, flag, name_list, path_list, whole_number
from headrace._compress import codec_options
from headrace._dataset import Dataset
from headrace._feature import Feature, dtype_name, to_core
from headrace._open import core_options
from headrace._records import Records
from headrace._urls import StorageOptions, located, returned


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def _is_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__")


def _read(
    source: Any, conversion: _core.Conversion, wanted: _core.OpenOptions, options: StorageOptions
) -> _core.Dataset:
    is_one = isinstance(source, str | bytes | os.PathLike) or _is_arrow(source)
    wrong_kind = TypeError(
        "expected paths, a Dataset, an Arrow stream or an iterable of dicts, "
        f"got {type(source).__name__}"
    )
    if not is_one and (isinstance(source, Mapping) or not isinstance(source, Iterable)):
        raise wrong_kind
    rest = iter([source] if is_one else source)
    first = list(itertools.islice(rest, 1))
    if not first:
        raise ValueError("the source is empty: it has no path, table or row")
    items = itertools.chain(first, rest)
    if (wanted.split or wanted.config) and (_is_arrow(first[0]) or isinstance(first[0], Mapping)):
        raise ValueError("split and config pick among files, and this source has none")
    if _is_arrow(first[0]):
        return conversion.spool_arrow(items, wanted)
    if isinstance(first[0], Mapping):
        return conversion.spool_dicts(items, wanted)
    if not isinstance(first[0], str | bytes | os.PathLike):
        raise wrong_kind
    return conversion.open([located(path, options) for path in path_list(items)], wanted)


def _warn(core: _core.Dataset, told: int) -> int:
    """Gives the warnings after the first `told`, and returns how many there now are."""
    messages = core.warnings()
    for message in messages[told:]:
        warnings.warn(message, stacklevel=3)
    return len(messages)


def convert(
    source: Paths | Dataset | Records | ArrowStream | Iterable[ArrowStream | Mapping[str, Any]],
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
    split: str | None = None,
    config: str | None = None,
    as_json: Iterable[str] | None = None,
    cast: Mapping[str, Any] | None = None,
) -> list[Any]:
    """Writes every row of `source`, in bounded memory, and returns the data files made.

    They take their names only once all are whole, so a failure leaves nothing behind.

    Args:
        source: A data set; what `open` takes; an Arrow stream such as a table of pyarrow, Polars or
            DuckDB; or an iterable of those, or of dicts.
        dest: Its extension picks the format: .hrp (a pack), .tfrecord, .rec, .tar, .bin, .parquet
            or .jsonl.
        format: "pack", "tfrecord", "recordio", "webdataset", "megatron", "parquet" or "jsonl",
            whatever the extension.
        columns: As for `open`.
        schema: As for `open`.
        shards: With more than one, train.hrp becomes train-00000-of-00008.hrp and so on.
        shuffle: Shuffles all rows.
        seed: The seed of that shuffle.
        compression: For TFRecord: "gzip", "zlib", "snappy" or "none"; for JSON Lines and
            WebDataset, "gzip" or "none". A name in .gz means gzip.
        codec: For a pack: "auto", "cascaded", "zstd" or "none", as for `compress`.
        storage_options: For the URLs among `source` and `dest`, as fsspec takes them.
        split: As for `open`. Without it, the splits of files in one folder are merged, with a
            warning.
        config: As for `open`.
        as_json: As for `open`.
        cast: The dtypes of some columns, by name. Unlike with `schema`, a float is rounded to fit.
    """
    conversion = _core.Conversion(
        located(dest, storage_options),
        choice("format", format),
        whole_number("shards", shards, least=1),
        flag("shuffle", shuffle),
        whole_number("seed", seed),
        choice("compression", compression),
        codec_options(codec),
    )
    if not isinstance(cast, Mapping | None):
        raise TypeError("cast must be a dict from a column's name to a dtype")
    names, fields = name_list(columns), to_core(schema)
    wanted = core_options(columns=names, schema=schema, split=split, config=config, as_json=as_json)
    for name, dtype in (cast or {}).items():
        wanted.add_cast(name, dtype_name(dtype))
    told = 0
    if isinstance(source, Dataset | Records):
        if wanted.split or wanted.config or wanted.as_json:
            raise ValueError("split, config and as_json apply to files; give them to `open`")
        if isinstance(source, Dataset):
            source._warn_of_epochs("convert")
        whole = names is None and fields is None
        core = source._core if whole else source._core.with_columns(names, fields)
        told = len(core.warnings())
        core = conversion.cast(core, wanted)
    else:
        core = _read(source, conversion, wanted, storage_options)
    told = _warn(core, told)
    paths = conversion.write(core)
    _warn(core, told)
    return returned(paths)
