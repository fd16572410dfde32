import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from headrace import _core, _feature
from headrace._arguments import (
    Indices,
    Path,
    Paths,
    choice,
    flag,
    name_list,
    path_list,
    row_numbers,
    whole_number,
)
from headrace._batch import Batch
from headrace._feature import Feature
from headrace._loader import Loader, Transform
from headrace._rows import Rows
from headrace._urls import StorageOptions, located


class Dataset(Rows[dict[str, Any]]):
    """Files as one sequence of rows, made by `open`. It can be pickled and shared by threads.

    A row is a dict of NumPy scalars, arrays, `bytes` and lists, with None where a value is missing.
    A slice is a lazy `Dataset`.
    """

    _noun = "row"
    _schema: dict[str, Feature] | None = None

    def __init__(self, core: _core.Dataset, /) -> None:
        super().__init__(core)
        self._warnings_given = len(core.warnings())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_schema"}

    @property
    def schema(self) -> dict[str, Feature]:
        """The type of each column, exact for all rows."""
        if self._schema is None:
            self._schema = _feature.from_core(self._core.schema())
        for message in self._core.warnings()[self._warnings_given :]:  # from the index pass
            self._warnings_given += 1
            warnings.warn(message, stacklevel=2)
        return dict(self._schema)

    @staticmethod
    def _items(batch: _core.Batch) -> list[dict[str, Any]]:
        return batch.rows()

    def _description(self) -> str:
        return f"{len(self)} rows of {list(self.schema)}"

    def _repr_html_(self) -> str:
        return self._core.brief_report()

    def __getitems__(self, indices: Indices) -> list[dict[str, Any]]:
        """Those rows, in one read. PyTorch's `DataLoader` calls this.

        It cannot collate uint64 scalars, such as MXNet's ids, so here they are 0-d arrays.
        """
        rows = super().__getitems__(indices)
        for name, feature in self.schema.items():
            if feature.dtype == "uint64" and not feature.shape:
                for row in rows:
                    row[name] = None if row[name] is None else np.asarray(row[name])
        return rows

    def __arrow_c_schema__(self) -> object:
        return self._core.arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All rows in order, for pyarrow, Polars, DuckDB and the like. Each call starts anew."""
        return self._core.arrow_stream()

    def take(self, indices: Indices) -> Batch:
        """Reads those rows, which may repeat, as one batch."""
        return Batch(self._core.take(row_numbers(indices, len(self))))

    def select(self, indices: Indices) -> "Dataset":
        """A lazy data set of those rows, given as numbers or as a bool for each row."""
        return Dataset(self._core.select(row_numbers(indices, len(self))))

    def windows(
        self, column: str, length: int, stride: int | None = None, *, document: str | None = None
    ) -> "Dataset":
        """A lazy data set of fixed-length windows over the column's joined rows.

        A window starts every `stride` values, by default `length`, and the tail is dropped. Each
        has that column, and `document_starts`: the places in the window where a document begins.
        Each row is a document, unless `document` names a column of numbers. Then each run of rows
        with one value there is a document, as the sentences of a Megatron file are.
        """
        if not isinstance(column, str):
            raise TypeError(f"column must be a name, got {type(column).__name__}")
        length = whole_number("length", length, least=1)
        stride = length if stride is None else whole_number("stride", stride, least=1)
        core = self._core.windows(column, length, stride, choice("document", document) or None)
        known = self._core.warnings()
        for message in core.warnings():
            if message not in known:
                warnings.warn(message, stacklevel=2)
        return Dataset(core)

    def cache(self, memory: Path) -> "Dataset":
        """Reads every row now, and gives a compressed copy: in "ram", or mapped from a path.

        Processes that name the same path build it once, and it is built again when the data set or
        its files change. A copy in RAM pickles with all its data; one at a path pickles small.

        With "cuda" or "cuda:N" the copy is on that GPU, and so are the columns of its batches.
        """
        name = os.fsdecode(memory)
        if not isinstance(memory, str):  # Path("ram") is a path
            name = os.path.join(".", name)
        return Dataset(self._core.cache(name))

    def splits(self, n: int) -> list["Dataset"]:
        """Exactly `n` data sets, in order, that cover each row once. Some may be empty.

        Each pickles small, and another process can read it in order without an index.
        """
        return [Dataset(core) for core in self._core.splits(whole_number("n", n, least=1))]

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        remainder: Literal["keep", "drop", "pad"] = "keep",
        transform: Transform | None = None,
        block_size: int | None = None,
    ) -> Loader:
        """Cuts the rows into batches of `batch_size` for each of `world_size` ranks.

        Args:
            batch_size: Rows in each rank's batch.
            shuffle: Shuffles all rows. The order depends only on their count, `seed` and the epoch.
                "blocks" shuffles blocks of rows, for files that are slow to read at random.
            seed: Must be the same on all ranks.
            epoch: The first epoch.
            rank: Which of the ranks this is.
            world_size: How many ranks share the rows. All take the same number of steps.
            remainder: A short last step is kept (a rank's batch may be empty), dropped, or padded
                with repeats, which `Batch.repeats` counts.
            transform: Called on each batch, ahead of time and on several threads at once. The
                loader gives what it returns, in order.
            block_size: The rows in a block. By default it follows from the row count.
        """
        if remainder not in _core.Remainder.__members__:
            raise ValueError(f'remainder must be "keep", "drop" or "pad", got {remainder!r}')
        if transform is not None and not callable(transform):
            raise TypeError(f"transform must be callable, got {type(transform).__name__}")
        if isinstance(shuffle, str):
            if shuffle != "blocks":
                raise ValueError(f'shuffle must be True, False or "blocks", got {shuffle!r}')
            block_size = 0 if block_size is None else whole_number("block_size", block_size, 1)
        elif block_size is not None:
            raise ValueError('block_size is an option of shuffle="blocks"')
        core = _core.Loader(
            self._core,
            whole_number("batch_size", batch_size, least=1),
            block_size is not None or flag("shuffle", shuffle),
            whole_number("seed", seed),
            whole_number("epoch", epoch),
            whole_number("rank", rank),
            whole_number("world_size", world_size, least=1),
            _core.Remainder[remainder],
            block_size,
        )
        return Loader(core, transform)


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
        )
    )
