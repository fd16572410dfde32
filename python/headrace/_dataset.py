import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from headrace import _core, _feature
from headrace._arguments import (
    Indices,
    Path,
    choice,
    flag,
    function_argument,
    name_list,
    one_of,
    row_numbers,
    whole_number,
)
from headrace._batch import Batch
from headrace._feature import Feature
from headrace._images import Size, Statistic, image_size, numbers_of
from headrace._loader import Loader, Transform
from headrace._map import MapFunction, results_of
from headrace._rows import Rows
from headrace._urls import StorageOptions, located
from headrace._view_arguments import (
    ColumnValue,
    batch_of,
    by_column,
    column_value,
    number,
    row_mask,
    row_weights,
    step_offsets,
)


class Dataset(Rows[dict[str, Any]]):
    """Files as one sequence of rows, made by `open`. It can be pickled and shared by threads.

    A row is a dict of NumPy scalars, arrays, `bytes` and lists, with None where a value is missing.
    A slice is a lazy `Dataset`, and `ds["name"]` reads a whole column.
    """

    _noun = "row"
    _schema: dict[str, Feature] | None = None
    _has_warned_of_epochs = False
    _has_read_a_row = False  # by its number, which takes every pass over the files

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
        self._warn_of_pass()
        return dict(self._schema)

    @property
    def classes(self) -> list[str] | None:
        """The names of the classes by label, if the source has them; otherwise None."""
        return self._core.classes()

    def __len__(self) -> int:
        rows = len(self._core)
        # Reading one row comes here too, and listing the warnings visits every source.
        if not self._has_read_a_row:
            self._warn_of_pass()
        return rows

    def _warn_of_pass(self) -> None:
        """Gives the warnings that only a pass over the files could find."""
        for message in self._core.warnings()[self._warnings_given :]:
            self._warnings_given += 1
            warnings.warn(message, stacklevel=3)

    def _warn_of_epochs(self, reader: str) -> None:
        if self._core.changes_with_epoch() and not self._has_warned_of_epochs:
            self._has_warned_of_epochs = True
            warnings.warn(
                f"this data set changes with the epoch, but {reader} reads only epoch 0, so every "
                "epoch would repeat the same draws; use headrace.torch.Loader or "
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

    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    @overload
    def __getitem__(self, index: str) -> Any: ...
    def __getitem__(self, index: SupportsIndex | slice | str) -> Any:
        if isinstance(index, str):
            return self._core.column(index)
        item = super().__getitem__(index)
        if not self._has_read_a_row and isinstance(item, dict):
            self._has_read_a_row = True
            self._warn_of_pass()
        return item

    def __contains__(self, value: object) -> bool:
        """Whether a column has that name; or for anything but a `str`, whether a row equals it."""
        return value in self.schema if isinstance(value, str) else super().__contains__(value)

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
        """Reads some rows now, as one batch.

        Args:
            indices: Row numbers, which may repeat, or a bool for each row.
        """
        return Batch(self._core.take(row_numbers(indices, len(self))))

    def select(self, indices: Indices) -> "Dataset":
        """A lazy data set of some rows.

        Args:
            indices: Row numbers, which may repeat, or a bool for each row.
        """
        indices = np.asarray(indices)
        if indices.dtype == np.bool_:
            self._core.require_fixed_rows("select with a mask")
        return Dataset(self._core.select(row_numbers(indices, len(self))))

    def shuffle(self, seed: int = 0) -> "Dataset":
        """A lazy data set of all rows in one random order, the same in every epoch.

        For a new order in each epoch, use `batches(shuffle=True)`.

        Args:
            seed: Decides the order.
        """
        return view_of(self._core.shuffle(whole_number("seed", seed)), [self])

    def sample(self, weights: Any, *, length: int | None = None, seed: int = 0) -> "Dataset":
        """A lazy data set of rows drawn with replacement. Each epoch draws anew.

        Args:
            weights: A number for each row; only their proportions matter.
            length: The rows in an epoch. By default, as many as there are.
            seed: With the epoch, it decides the draws.
        """
        count = None if length is None else whole_number("length", length)
        core = self._core.sample(row_weights(weights), count, whole_number("seed", seed))
        return view_of(core, [self])

    def train_test_split(
        self, test_size: float, *, seed: int = 0, by: str | None = None
    ) -> tuple["Dataset", "Dataset"]:
        """The training rows and the test rows, as lazy data sets.

        Args:
            test_size: A share between 0 and 1, or a number of rows.
            seed: Decides which rows go where.
            by: A column. Rows with one value there stay together, on a side that depends only on
                that value, the share and the seed. The test side's size is then approximate.
        """
        size, seed = number("test_size", test_size), whole_number("seed", seed)
        train, test = self._core.train_test_split(size, seed, choice("by", by) or None)
        return Dataset(train), view_of(test, [self])

    def filter(
        self, function: Callable[[Batch], Any], *, columns: Iterable[str] | None = None
    ) -> "Dataset":
        """Reads every row now, and gives a data set of those that `function` keeps.

        Args:
            function: Takes a `Batch`, and gives a bool for each of its rows.
            columns: The only columns that the function needs. The result still has them all.
        """
        function_argument("function", function)

        def test(core: _core.Batch) -> np.ndarray[Any, np.dtype[np.bool_]]:
            batch = Batch(core)
            return row_mask(function(batch), batch)

        return view_of(self._core.filter(test, name_list(columns)), [self])

    def map(
        self,
        function: MapFunction,
        dest: Path,
        *,
        batch_size: int = 1000,
        storage_options: StorageOptions = None,
    ) -> "Dataset":
        """Writes what `function` makes of every batch to a pack, and opens that.

        Args:
            function: Takes a `Batch`, on several threads at once. It gives a mapping of columns of
                any one length: lists, arrays, or columns of the batch. The result has only those.
            dest: The pack's path or URL. It appears, or is replaced, only once it is whole.
            batch_size: The rows in each call.
            storage_options: For a URL, as fsspec takes them.
        """
        function_argument("function", function)
        self._warn_of_epochs("map")
        with contextlib.closing(results_of(function, self.batches(batch_size)._core)) as results:
            return view_of(self._core.map(located(dest, storage_options), results), [self])

    def select_columns(self, names: Iterable[str]) -> "Dataset":
        """A lazy data set with only some columns.

        Args:
            names: The columns to keep, in this order.
        """
        if not (chosen := name_list(names)):
            raise ValueError("select_columns needs one or more names")
        return view_of(self._core.with_columns(chosen, None), [self])

    def rename(self, mapping: Mapping[str, str]) -> "Dataset":
        """A lazy data set in which some columns have other names.

        Args:
            mapping: The new name for each old one.
        """
        names = dict(by_column("mapping", mapping))
        if not all(isinstance(name, str) and name for name in names.values()):
            raise TypeError(f"mapping must give each column a new name, got {names!r}")
        return view_of(self._core.rename(names), [self])

    def with_columns(self, columns: "Dataset | Mapping[str, Any]") -> "Dataset":
        """A lazy data set with more columns.

        Args:
            columns: Another `Dataset`, or a mapping of arrays and lists, which is copied. Each
                column has a value for every row.
        """
        if isinstance(columns, Dataset):
            return view_of(self._core.join(columns._core), [self, columns])
        return view_of(self._core.join(batch_of("columns", columns)), [self])

    def windows(
        self,
        column: str | Iterable[str],
        length: int,
        stride: int | None = None,
        *,
        document: str | None = None,
        eos: ColumnValue | None = None,
        positions: bool = False,
    ) -> "Dataset":
        """A lazy data set of fixed-length windows over the column's joined rows.

        Each has that column, and `document_starts`: the places in the window where a document
        begins. The values after the last whole window are dropped.

        Args:
            column: A column of lists of numbers, or several whose lists are equally long.
            length: The values in a window.
            stride: How far apart windows start. By default, `length`.
            document: By default each row is a document. With a column's name, each run of rows
                with one value there is, as the sentences of a Megatron file are.
            eos: A value to append to each document, or a dict with one for each column.
            positions: Adds `position_ids` and `segment_ids`, as `pack_sequences` does. A window's
                start begins a piece.
        """
        length = whole_number("length", length, least=1)
        core = self._core.windows(
            _sequence_columns("column", column),
            length,
            length if stride is None else whole_number("stride", stride, least=1),
            choice("document", document) or None,
            None if eos is None else column_value("eos", eos),
            flag("positions", positions),
        )
        return view_of(core, [self])

    def pack_sequences(
        self,
        columns: str | Iterable[str],
        length: int,
        *,
        too_long: Literal["error", "split", "truncate", "drop"] = "error",
        eos: ColumnValue | None = None,
        fill: ColumnValue = 0,
        seed: int = 0,
    ) -> "Dataset":
        """A lazy data set in which whole rows are fitted into rows of `length`, by best fit.

        Each has those columns, and three more: int32 `position_ids`, from 0 in each piece; int32
        `segment_ids`, from 1, with 0 at padding; and `rows`, each piece's row in this data set.

        Args:
            columns: A column of lists of numbers, or several whose lists are equally long.
            length: The values in a packed row.
            too_long: A row that does not fit alone is an error, or is cut into several pieces, or
                loses its end, or is left out. The last two warn with the count.
            eos: A value to append to each row, or a dict with one for each column.
            fill: The value of padding, or a dict by column. A column that is left out gets 0.
            seed: Decides the order of the packed rows, and which rows of one length go where.
        """
        core = self._core.pack_sequences(
            _sequence_columns("columns", columns),
            whole_number("length", length, least=1),
            _core.TooLong(one_of("too_long", too_long, list(_core.TooLong.__members__))),
            None if eos is None else column_value("eos", eos),
            column_value("fill", fill),
            whole_number("seed", seed),
        )
        return view_of(core, [self])

    def steps(
        self, offsets: Mapping[str, Iterable[int]], *, episode: str | None = None
    ) -> "Dataset":
        """A lazy data set with a row for each step of each episode.

        Args:
            offsets: For each column that should hold several steps, their distances from the row's
                own. The column gains a leading dimension, whose steps are clamped to the episode,
                and a bool column `NAME_mask` that is True where the step is real.
            episode: By default each row is an episode: a list with a value for each step gives
                that step's, and other columns repeat. With a column's name, each row is a step,
                and each run of rows with one value there is an episode.
        """
        core = self._core.steps(step_offsets(offsets), choice("episode", episode) or None)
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
        return view_of(self._core.images(column, options), [self])

    def at_epoch(self, epoch: int) -> "Dataset":
        """This data set as it is in one epoch, whoever reads it.

        Random crops and flips, samples, and mixes that advance change with a loader's epoch.
        Everything else reads epoch 0.

        Args:
            epoch: The epoch whose draws to keep.
        """
        return Dataset(self._core.at_epoch(whole_number("epoch", epoch)))

    def cache(self, memory: Path) -> "Dataset":
        """Reads every row now, and gives a compressed copy.

        Processes that name the same path build it once, and it is built again when the data set or
        its files change. A copy in RAM pickles with all its data; one at a path pickles small.

        Args:
            memory: "ram", or the path of a file to map. With "cuda" or "cuda:N" the copy is on that
                GPU, and so are the columns of its batches.
        """
        self._warn_of_epochs("cache")
        name = os.fsdecode(memory)
        if not isinstance(memory, str):  # Path("ram") is a path
            name = os.path.join(".", name)
        return view_of(self._core.cache(name), [self])

    def splits(self, n: int) -> list["Dataset"]:
        """Cuts the rows into data sets that cover each row once, in order.

        Each pickles small, and another process can read it in order without an index.

        Args:
            n: How many to make. Some may be empty.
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
        prefetch_bytes: int = _core.DEFAULT_PREFETCH_BYTES,
    ) -> Loader:
        """Cuts the rows into batches of `batch_size` for each of `world_size` ranks.

        Args:
            batch_size: Rows in each rank's batch.
            shuffle: Shuffles all rows. The order depends only on their count, `seed` and the epoch.
                "blocks" shuffles blocks of rows, for files that are slow to read at random.
            seed: Must be the same on all ranks.
            epoch: The first epoch.
            rank: Which of the ranks this is. It is fixed from now on, and no launcher is asked;
                `headrace.torch.Loader` finds its own.
            world_size: How many ranks share the rows. All take the same number of steps.
            remainder: A short last step is kept (a rank's batch may be empty), dropped, or padded
                with repeats, which `Batch.repeats` counts.
            transform: Called on each batch, ahead of time and on several threads at once. The
                loader gives what it returns, in order.
            block_size: The rows in a block. By default it follows from the row count.
            prefetch_bytes: How much memory the batches that are prepared ahead may take, with what
                `transform` makes of them. It is 1 GB by default, and two batches always fit.
        """
        if remainder not in _core.Remainder.__members__:
            raise ValueError(f'remainder must be "keep", "drop" or "pad", got {remainder!r}')
        if transform is not None:
            function_argument("transform", transform)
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
            whole_number("prefetch_bytes", prefetch_bytes),
        )
        return Loader(core, transform, self._core.warnings()[: self._warnings_given])


def _sequence_columns(name: str, columns: str | Iterable[str]) -> list[str]:
    # A set has no order, and the first column counts in the fingerprint.
    if not isinstance(columns, Iterable) or isinstance(columns, set | bytes):
        raise TypeError(f"{name} must be a name or a list of names, got {type(columns).__name__}")
    return name_list(columns) or []


def view_of(core: _core.Dataset, bases: Iterable[Dataset]) -> Dataset:
    """Wraps a view, and gives those of its warnings that its bases have not given."""
    known = []
    for base in bases:
        messages = base._core.warnings()
        known += messages[: base._warnings_given]
        base._warnings_given = len(messages)
    for message in core.warnings():
        if message not in known:
            warnings.warn(message, stacklevel=3)
    return Dataset(core)
