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
    one_of,
    path_list,
    row_numbers,
    whole_number,
)
from headrace._batch import Batch
from headrace._feature import Feature
from headrace._images import Size, Statistic, image_size, numbers_of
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
    _has_warned_of_epochs = False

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

    @property
    def classes(self) -> list[str] | None:
        """The names of the classes by label, if the source has them; otherwise None."""
        return self._core.classes()

    def _warn_of_epochs(self, reader: str) -> None:
        if self._core.changes_with_epoch() and not self._has_warned_of_epochs:
            self._has_warned_of_epochs = True
            warnings.warn(
                f"this data set changes with the epoch, but {reader} reads only epoch 0, so every "
                "epoch would repeat the same crops and flips; use headrace.torch.Loader or "
                "batches, or pick an epoch with at_epoch",
                stacklevel=3,
            )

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
        if rows:
            self._warn_of_epochs("a DataLoader")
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
        return view_of(core, [self])

    def images(
        self,
        column: str,
        size: Size = None,
        *,
        crop: Literal["center", "random"] | None = "center",
        resize: Size = None,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        flip: bool = False,
        interpolation: Literal["bilinear", "bicubic", "nearest"] = "bilinear",
        mode: Literal["rgb", "gray"] = "rgb",
        dtype: Any = "uint8",
        mean: Statistic = None,
        std: Statistic = None,
        layout: Literal["hwc", "chw"] = "hwc",
        orient: bool = False,
        draft: bool = False,
        box_column: str | None = None,
        on_damage: Literal["raise", "missing"] = "raise",
        seed: int = 0,
    ) -> "Dataset":
        """A lazy data set in which `column` holds pixels. The other columns pass through.

        Args:
            column: It holds JPEG, PNG or WebP files, or uint8 pixels, or a list of either. The
                frames of a list share one crop and flip.
            size: A number, or (height, width). None keeps each image's own, as ragged dimensions.
            crop: "center" is torchvision's `Resize(resize or size)` and `CenterCrop(size)`.
                "random" is its `RandomResizedCrop`. None stretches the whole image.
            resize: For "center": the length of the shorter side, or (height, width).
            scale: For "random": the bounds of the crop's share of the image's area.
            ratio: For "random": the bounds of the crop's width over its height.
            flip: Mirrors half of the rows, left to right.
            interpolation: The first two are antialiased, as Pillow's are.
            mode: Three channels or one, as Pillow's `convert` gives them.
            dtype: "uint8", or "float32", "float16" or "bfloat16" for `(pixel / 255 - mean) / std`.
            mean: One number, or one for each channel. By default 0.
            std: One number, or one for each channel. By default 1.
            layout: (height, width, channels) or (channels, height, width).
            orient: Turns each image upright first, as its EXIF orientation says.
            draft: Lets a large JPEG be scaled down while it is decoded: quicker, with other pixels.
            box_column: The name of a new int32 column with each crop's top, left, height and width
                in the source's pixels, and 1 if it was flipped.
            on_damage: "missing" makes an image that does not decode a missing row.
            seed: With the epoch and the row's number, it decides each crop and flip.
        """
        if not isinstance(column, str):
            raise TypeError(f"column must be a name, got {type(column).__name__}")
        options = _core.ImageOptions()
        options.size, options.resize = image_size("size", size), image_size("resize", resize)
        options.crop = _core.Crop(one_of("crop", crop, ["center", "random", None]))
        options.scale, options.ratio = numbers_of("scale", scale, 2), numbers_of("ratio", ratio, 2)
        options.flip = flag("flip", flip)
        filters = list(_core.Interpolation.__members__)
        options.interpolation = _core.Interpolation(one_of("interpolation", interpolation, filters))
        options.gray = one_of("mode", mode, ["rgb", "gray"]) == 1
        options.set_dtype(Feature(dtype).dtype)
        options.mean, options.deviation = numbers_of("mean", mean), numbers_of("std", std)
        options.channels_first = one_of("layout", layout, ["hwc", "chw"]) == 1
        options.orient, options.draft = flag("orient", orient), flag("draft", draft)
        options.box_column = choice("box_column", box_column)
        options.missing_on_damage = one_of("on_damage", on_damage, ["raise", "missing"]) == 1
        options.seed = whole_number("seed", seed)
        _ = self.schema  # which gives the warnings of an index pass
        return Dataset(self._core.images(column, options))

    def at_epoch(self, epoch: int) -> "Dataset":
        """This data set as it is in `epoch`, whichever epoch reads it.

        Random crops and flips change with a loader's epoch. Everything else reads epoch 0.
        """
        return Dataset(self._core.at_epoch(whole_number("epoch", epoch)))

    def cache(self, memory: Path) -> "Dataset":
        """Reads every row now, and gives a compressed copy: in "ram", or mapped from a path.

        Processes that name the same path build it once, and it is built again when the data set or
        its files change. A copy in RAM pickles with all its data; one at a path pickles small.

        With "cuda" or "cuda:N" the copy is on that GPU, and so are the columns of its batches.
        """
        self._warn_of_epochs("cache")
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


def view_of(core: _core.Dataset, bases: Iterable[Dataset]) -> Dataset:
    """Wraps a view, and gives the warnings that it has and its bases do not."""
    known = [message for base in bases for message in base._core.warnings()]
    for message in core.warnings():
        if message not in known:
            warnings.warn(message, stacklevel=3)
    return Dataset(core)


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
