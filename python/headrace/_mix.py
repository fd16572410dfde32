from collections.abc import Iterable

from headrace import _core
from headrace._arguments import whole_number
from headrace._dataset import Dataset, view_of


def mix(
    datasets: Iterable[Dataset],
    weights: Iterable[float],
    *,
    length: int | None = None,
    seed: int = 0,
) -> Dataset:
    """A lazy data set whose rows come from `datasets` in the proportions of `weights`.

    The sources take turns evenly, each in its own order, and one that runs out starts again. Where
    only some of a source's rows are needed, they are spread over all of it.

    Args:
        datasets: They must have the same columns and dtypes.
        weights: One for each; only their proportions matter.
        length: The number of rows. By default, the sum of the sources'.
        seed: Decides the turns, and which rows are left out.
    """
    sources = [] if isinstance(datasets, Dataset) else list(datasets)
    if not sources or not all(isinstance(source, Dataset) for source in sources):
        raise (TypeError if sources else ValueError)("expected a list of one or more data sets")
    core = _core.Dataset.mix(
        [source._core for source in sources],
        [float(weight) for weight in weights],
        None if length is None else whole_number("length", length),
        whole_number("seed", seed),
    )
    return view_of(core, sources)
