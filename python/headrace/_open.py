import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from headrace import _core, _feature
from headrace._arguments import Path, Paths, choice, flag, name_list, path_list, whole_number
from headrace._dataset import Dataset
from headrace._feature import Feature
from headrace._urls import StorageOptions, located


def _class_list(classes: Literal["top"] | Iterable[str] | None) -> list[str] | None:
    """As the core takes it, for which an empty list stands for "top"."""
    if classes is None or (isinstance(classes, str) and classes == "top"):
        return None if classes is None else []
    is_ordered = isinstance(classes, Iterable) and not isinstance(classes, str | set | Mapping)
    names = list(classes) if is_ordered else []
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f'classes must be "top" or a list of names, got {classes!r}')
    return names


def open_core(
    paths: Paths,
    columns: Iterable[str] | None = None,
    schema: Mapping[str, Feature] | None = None,
    defaults: Mapping[str, Any] | None = None,
    format: str | None = None,
    payload: str | None = None,
    threads: int | None = None,
    split: str | None = None,
    image_root: Path | None = None,
    on_damage: str = "raise",
    mmap: bool = True,
    storage_options: StorageOptions = None,
    classes: Literal["top"] | Iterable[str] | None = None,
) -> _core.Dataset:
    if on_damage not in ("raise", "skip"):
        raise ValueError(f'on_damage must be "raise" or "skip", got {on_damage!r}')
    if not isinstance(defaults, Mapping | None):
        raise TypeError("defaults must be a dict from a column's name or a glob to a value")
    core = _core.open(
        [located(path, storage_options) for path in path_list(paths)],
        name_list(columns),
        _feature.to_core(schema),
        list((defaults or {}).items()),
        choice("format", format),
        choice("payload", payload),
        0 if threads is None else whole_number("threads", threads, least=1, bits=32),
        choice("split", split),
        None if image_root is None else located(image_root, storage_options),
        on_damage == "skip",
        flag("mmap", mmap),
        _class_list(classes),
    )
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
) -> Dataset:
    """Opens files as one data set.

    Nothing but the first bytes is read yet. The first use that needs the row count or schema of
    record files reads them through once, and caches what it finds.

    Args:
        paths: A file, folder, glob, `name@N` or Megatron prefix, each expanded in sorted order; or
            a list of these. Any may be a URL.
        split: Of a TFDS folder. By default the only one whose files are there, or else "train".
        columns: The columns to read, in this order.
        schema: Columns and their types, in place of those found. Others are skipped.
        defaults: What fills missing rows, by column name or glob.
        format: "tfrecord", "recordio", "megatron", "pack" or "images". Found from the bytes.
        payload: "example", "sequence_example", "image" or "raw". Found from the bytes by default.
        on_damage: "skip" leaves out what is damaged, and lists it in `Dataset.damage`.
        threads: By default, the usable cores divided among the ranks on this machine.
        image_root: What the paths in a `.lst` file are relative to. By default, its own folder.
        mmap: A mapped pack or index that is cut while open raises SIGBUS. False reads them instead,
            which is slower, and makes that a `DataError`.
        storage_options: For URLs, as fsspec takes them. A pickle of the data set holds them.
        classes: For class folders: "top" makes each top-level folder a class, as torchvision does,
            and a list of names gives the labels in its order. By default each folder that holds
            images is a class.
    """
    return Dataset(
        open_core(
            paths,
            columns,
            schema,
            defaults,
            format,
            payload,
            threads,
            split,
            image_root,
            on_damage,
            mmap,
            storage_options,
            classes,
        )
    )
