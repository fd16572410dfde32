import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from headrace import _core, _feature
from headrace._arguments import Path, Paths, choice, flag, name_list, path_list, whole_number
from headrace._dataset import Dataset
from headrace._feature import Feature
from headrace._urls import StorageOptions, located


def _class_list(classes: Literal["top"] | Iterable[str]) -> list[str]:
    """As the core takes it, for which an empty list stands for "top"."""
    if isinstance(classes, str) and classes == "top":
        return []
    is_ordered = isinstance(classes, Iterable) and not isinstance(classes, str | set | Mapping)
    names = list(classes) if is_ordered else []
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f'classes must be "top" or a list of names, got {classes!r}')
    return names


def core_options(
    *,
    columns: Iterable[str] | None = None,
    schema: Mapping[str, Feature] | None = None,
    defaults: Mapping[str, Any] | None = None,
    split: str | None = None,
    config: str | None = None,
    as_json: Iterable[str] | None = None,
    on_damage: str = "raise",
    mmap: bool = True,
) -> _core.OpenOptions:
    """The options that several functions have, checked."""
    if on_damage not in ("raise", "skip"):
        raise ValueError(f'on_damage must be "raise" or "skip", got {on_damage!r}')
    if not isinstance(defaults, Mapping | None):
        raise TypeError("defaults must be a dict from a column's name or a glob to a value")
    options = _core.OpenOptions(
        name_list(columns), _feature.to_core(schema), list((defaults or {}).items())
    )
    options.split = choice("split", split)
    options.config = choice("config", config)
    options.as_json = name_list(as_json, "as_json") or []
    options.skip_damage = on_damage == "skip"
    options.mmap = flag("mmap", mmap)
    return options


def open_core(
    paths: Paths, options: _core.OpenOptions, storage_options: StorageOptions
) -> _core.Dataset:
    core = _core.open([located(path, storage_options) for path in path_list(paths)], options)
    for message in core.warnings():
        warnings.warn(message, stacklevel=3)
    return core


def open(
    paths: Paths,
    *,
    split: str | None = None,
    columns: Iterable[str] | None = None,
    schema: Mapping[str, Feature] | None = None,
    defaults: Mapping[str, Any] | None = None,
    format: str | None = None,
    payload: str | None = None,
    on_damage: Literal["raise", "skip"] = "raise",
    threads: int | None = None,
    image_root: Path | None = None,
    mmap: bool = True,
    storage_options: StorageOptions = None,
    classes: Literal["top"] | Iterable[str] | None = None,
    config: str | None = None,
    as_json: Iterable[str] | None = None,
    dtype: Any = None,
    eos: int | None = None,
) -> Dataset:
    """Opens files as one data set.

    Only headers are read yet. The first use that needs the row count or schema of record files,
    Parquet or JSON Lines reads them through once, and caches what it finds.

    Args:
        paths: A file, folder, glob, brace pattern, `name@N` or Megatron prefix, each expanded in
            sorted order; or a list of these. Any may be a URL.
        split: Of a TFDS or Hugging Face folder, or of files that are named by their splits. By
            default the only one whose files are there, or else "train".
        columns: The columns to read, in this order. "meta" stands for all of "meta.*".
        schema: Columns and their types, in place of those found. Others are skipped.
        defaults: What fills missing rows, by column name or glob.
        format: "tfrecord", "recordio", "webdataset", "arrayrecord", "arrow", "parquet", "jsonl",
            "npy", "megatron", "tokens", "pack" or "images". Found from the bytes by default.
        payload: "example", "sequence_example", "image" or "raw". Found from the bytes by default.
        on_damage: "skip" leaves out what is damaged, and lists it in `Dataset.damage`.
        threads: By default, the usable cores divided among the ranks on this machine.
        image_root: What the paths in a `.lst` file are relative to. By default, its own folder.
        mmap: A mapped file that is cut while open raises SIGBUS. False reads files instead,
            which is slower, and makes that a `DataError`.
        storage_options: For URLs, as fsspec takes them. A pickle of the data set holds them.
        classes: For class folders: "top" makes each top-level folder a class, as torchvision does,
            and a list of names gives the labels in its order. By default each folder that holds
            images is a class.
        config: Of a Hugging Face folder whose README lists several configurations.
        as_json: The nested fields that each become one column of dtype json, and not a column for
            each of their members.
        dtype: For raw token files: the type of a token, where no header or side file gives it.
        eos: For raw token files: the token that ends each document, which is then a row.
    """
    options = core_options(
        columns=columns,
        schema=schema,
        defaults=defaults,
        split=split,
        config=config,
        as_json=as_json,
        on_damage=on_damage,
        mmap=mmap,
    )
    options.format = choice("format", format)
    options.payload = choice("payload", payload)
    if threads is not None:
        options.threads = whole_number("threads", threads, least=1, bits=32)
    if image_root is not None:
        options.image_root = located(image_root, storage_options)
    if classes is not None:
        options.set_classes(_class_list(classes))
    if dtype is not None:
        options.set_dtype(_feature.dtype_name(dtype))
    if eos is not None:
        options.set_eos(whole_number("eos", eos, bits=63))
    return Dataset(open_core(paths, options, storage_options))
