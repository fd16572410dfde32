"""Runs `Dataset.map`'s function on a loader's threads."""

from collections.abc import Callable, Generator, Mapping
from typing import Any

from headrace import _core
from headrace._batch import Batch
from headrace._view_arguments import batch_of

MapFunction = Callable[[Batch], Mapping[str, Any]]


def results_of(
    function: MapFunction, loader: _core.Loader
) -> Generator[tuple[_core.Batch, int], None, None]:
    """Each batch's result in order, with the number of rows that it was made from."""
    from headrace._transforms import transformed  # slow to import

    def apply(batch: Batch) -> tuple[_core.Batch, int]:
        result = function(batch)
        try:
            return batch_of("the result", result), batch.num_rows
        except (TypeError, ValueError) as error:
            first, last = (0, 0) if batch.indices is None else batch.indices[[0, -1]]
            raise type(error)(f"in the result for rows {first} to {last}: {error}") from None

    # The first batch runs alone, since a tokenizer changes its own settings in its first call, and
    # fails if another thread is using it then.
    first = apply(Batch(loader.read(0)))
    size = first[0].nbytes
    yield first
    del first
    yield from transformed(loader.iterate(1, 1, True), apply, loader.threads, size)
