"""Ray Data reads and writes what headrace does. See docs/guides/clusters.md."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import pyarrow as pa
import ray
from ray.data.block import BlockAccessor, BlockMetadata

from headrace import _cluster, _open
from headrace._arguments import Path, Paths, whole_number
from headrace._cluster_output import Output

__all__ = ["read", "write"]


def read(
    paths: Paths,
    columns: Iterable[str] | None = None,
    override_num_blocks: int | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """A Ray data set of the rows that `headrace.open` would give.

    Workers first read record files through, to find their exact schema and where to cut them.

    Args:
        paths: As for `open`. Every node must see the files under these names.
        columns: The columns to read, in this order.
        override_num_blocks: How many tasks read. By default one for each CPU, or more for large
            data.
        **options: Any other argument of `open`.
    """
    if override_num_blocks is not None:
        override_num_blocks = whole_number("override_num_blocks", override_num_blocks, least=1)
    options.setdefault("threads", 1)  # a task has one CPU
    dataset = _open.open(paths, columns=columns, **options)
    if not ray.is_initialized():
        ray.init()
    survey = ray.remote(_cluster.survey)
    plan = _cluster.plan(
        dataset,
        override_num_blocks,
        int(ray.cluster_resources().get("CPU", 1)),
        lambda jobs: ray.get([survey.remote(job) for job in jobs]),
    )
    return ray.data.read_datasource(_Source(plan), override_num_blocks=len(plan.splits))


def write(
    dataset: ray.data.Dataset,
    path: Path,
    format: str = "pack",
    *,
    mode: Literal["append", "overwrite", "error"] = "append",
    ray_remote_args: dict[str, Any] | None = None,
    **options: Any,
) -> None:
    """Writes a file for each task into the folder `path`. They appear once all tasks are done.

    Args:
        dataset: Its rows go in as any Arrow table's do.
        path: A folder that every node sees, or a URL.
        format: As for `convert`.
        mode: What becomes of the part files that the folder already holds.
        ray_remote_args: Ray's options for the tasks, such as `retry_exceptions`.
        **options: Other arguments of `convert`, such as `compression` or `schema`.
    """
    output = Output(path, format, mode, options)
    try:
        dataset.write_datasink(_Sink(output), ray_remote_args=ray_remote_args)
    finally:
        output.abort()


def _with_tensors(batch: pa.RecordBatch) -> pa.Table:
    """Numbers of a fixed shape as tensors, of which Ray makes one array for a whole batch."""
    table = pa.table(batch)
    for number, field in enumerate(batch.schema):
        values, shape = batch.column(number), []
        while not field.nullable and pa.types.is_fixed_size_list(values.type):
            shape.append(values.type.list_size)
            values = values.values
        is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        if shape and all(shape) and is_number:
            table = table.set_column(number, field.name, _tensors(values, shape))
    return table


def _tensors(values: pa.Array, shape: list[int]) -> pa.Array:
    rows = pa.FixedSizeListArray.from_arrays(values, math.prod(shape))
    return pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(values.type, shape), rows)


def _read_split(split: _cluster.Split) -> Iterator[pa.Table]:
    return map(_with_tensors, split.read())


def _to_arrow(block: Any) -> pa.Table:
    """Ray's own tensor types keep their shape where only Ray looks, so they become Arrow's."""
    table = BlockAccessor.for_block(block).to_arrow()
    for number, field in enumerate(table.schema):
        name = getattr(field.type, "extension_name", "")
        if name.startswith("ray.data.arrow_tensor"):
            values = table.column(number).combine_chunks().storage.flatten()
            table = table.set_column(number, field.name, _tensors(values, list(field.type.shape)))
        elif name == "ray.data.arrow_pickled_object":
            raise TypeError(f"column {field.name!r} holds Python objects; map it or drop it")
    return table


class _Source(ray.data.Datasource):
    def __init__(self, plan: _cluster.Plan) -> None:
        super().__init__()
        self._plan = plan

    def get_name(self) -> str:
        return "Headrace"

    def estimate_inmemory_data_size(self) -> int:
        return self._plan.stored_bytes

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        plan = self._plan
        schema = _with_tensors(pa.RecordBatch.from_pylist([], plan.schema)).schema
        return [
            ray.data.ReadTask(
                functools.partial(_read_split, split),
                BlockMetadata(
                    num_rows=split.rows,
                    size_bytes=plan.stored_bytes // len(plan.splits),
                    exec_stats=None,
                    input_files=None,
                ),
                schema,
                per_task_row_limit,
            )
            for split in [split for split in plan.splits if split.rows] or plan.splits[:1]
        ]


class _Sink(ray.data.Datasink):
    def __init__(self, output: Output) -> None:
        self._output = output

    def write(self, blocks: Iterable[Any], ctx: Any) -> str | None:
        return self._output.write(ctx.task_idx, map(_to_arrow, blocks))

    def on_write_complete(self, write_result: Any) -> None:
        # They come by way of pandas, which makes NaN of None.
        returns = write_result.write_returns
        self._output.commit(attempt for attempt in returns if isinstance(attempt, str))
