"""Data sets that are made of several others."""

from collections.abc import Iterable, Mapping

from headrace import _core
from headrace._arguments import choice, flag, whole_number
from headrace._dataset import Dataset, view_of


def _sources(datasets: Iterable[Dataset]) -> list[Dataset]:
    sources = [] if isinstance(datasets, Dataset) else list(datasets)
    if not sources or not all(isinstance(source, Dataset) for source in sources):
        raise (TypeError if sources else ValueError)("expected a list of one or more data sets")
    return sources


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """A lazy data set with the rows of several, one after another.

    Args:
        datasets: Their formats may differ, but they must have the same columns and dtypes.
    """
    sources = _sources(datasets)
    return view_of(_core.Dataset.concat([source._core for source in sources]), sources)


def mix(
    datasets: Iterable[Dataset],
    weights: Iterable[float],
    *,
    length: int | None = None,
    seed: int = 0,
    advance: bool = False,
    source_column: str | None = None,
) -> Dataset:
    """A lazy data set whose rows come from `datasets` in the proportions of `weights`.

    The sources take turns evenly, each in its own order, and one that runs out starts again. Where
    only some of a source's rows are needed, they are spread over all of it. Unless `advance` is
    True, every epoch then has the same rows, and the others are never seen.

    Args:
        datasets: They must have the same columns and dtypes.
        weights: One for each; only their proportions matter.
        length: The number of rows. By default, the sum of the sources'.
        seed: Decides the turns, and which rows are left out.
        advance: Walks each source in a random order, and goes on in each epoch where the last one
            stopped. So every row of a source comes once before any comes twice.
        source_column: The name of a new int64 column with the number of each row's source.
    """
    sources = _sources(datasets)
    if isinstance(weights, Mapping | set):
        raise TypeError(f"weights must be a list, one for each data set, got {weights!r}")
    core = _core.Dataset.mix(
        [source._core for source in sources],
        [float(weight) for weight in weights],
        None if length is None else whole_number("length", length),
        whole_number("seed", seed),
        flag("advance", advance),
        choice("source_column", source_column),
    )
    return view_of(core, sources)
