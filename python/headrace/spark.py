"""Spark 4 reads and writes what headrace does. See docs/guides/clusters.md."""

import contextlib
import functools
import json
import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from multiprocessing import AuthenticationError, connection
from typing import Any, ClassVar

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession, datasource, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.utils import is_remote

from headrace import _cluster, _open
from headrace._arguments import whole_number
from headrace._cluster_output import Output

__all__ = ["register"]

# What Spark lacks, and the narrowest of its types that holds every value of that.
_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
    pa.float16(): pa.float32(),
    pa.large_string(): pa.string(),
    pa.large_binary(): pa.binary(),
}
_OPEN_OPTIONS = ("split", "config", "payload", "on_damage", "image_root", "dtype")
_CONVERT_OPTIONS = ("compression", "codec")


def register(spark: SparkSession) -> None:
    """Makes "headrace" a format of `spark.read` and of `DataFrame.write`.

    Args:
        spark: The session.
    """

    class Headrace(_Source):
        # A client of Spark Connect is not where queries are planned.
        planner = None if is_remote() else _start_planner()

    spark.dataSource.register(Headrace)


@functools.cache
def _start_planner() -> tuple[Any, bytes]:
    """Spark asks for a schema in a process of its own, which cannot start a job. So that one asks a
    thread here, over a private Unix socket. Returns its address and key."""
    key = os.urandom(32)
    listener = connection.Listener(family="AF_UNIX", authkey=key)

    def answer(client: Any) -> None:
        with client:
            try:
                reply: object = _plan(client.recv(), pyspark.SparkContext.getOrCreate())
            except Exception as error:  # as text, since one from a task cannot be pickled
                reply = f"{type(error).__name__}: {error}"
            client.send(reply)

    def serve() -> None:
        while True:
            with contextlib.suppress(AuthenticationError, ConnectionError, EOFError):
                threading.Thread(target=answer, args=[listener.accept()], daemon=True).start()

    threading.Thread(target=serve, name="headrace-planner", daemon=True).start()
    return listener.address, key


def _plan(options: Mapping[str, Any], context: Any) -> _cluster.Plan:
    count = options.get("partitions")
    dataset = _open.open(
        [path.removeprefix("file://") for path in options["paths"]],
        columns=options["columns"],
        as_json=options["as_json"].split(",") if "as_json" in options else None,
        eos=int(options["eos"]) if "eos" in options else None,
        threads=1,
        **{name: options[name] for name in _OPEN_OPTIONS if name in options},
    )
    if count is not None:
        count = whole_number("partitions", int(count), least=1)
    if context is None:
        return _cluster.plan(
            dataset, count, os.cpu_count() or 1, lambda jobs: map(_cluster.survey, jobs)
        )
    return _cluster.plan(
        dataset,
        count,
        context.defaultParallelism,
        lambda jobs: context.parallelize(jobs, len(jobs)).map(_cluster.survey).collect(),
    )


def _widened(kind: pa.DataType) -> pa.DataType:
    return pa.list_(_widened(kind.value_type)) if kind.num_fields else _WIDER.get(kind, kind)


def _spark_schema(plan: _cluster.Plan) -> types.StructType:
    return from_arrow_schema(pa.schema(each.with_type(_widened(each.type)) for each in plan.schema))


def _check_options(options: Mapping[str, str], known: tuple[str, ...]) -> None:
    for name in options:
        if name not in known:
            raise ValueError(f"unknown option {name!r}; expected one of {', '.join(known)}")


class _Source(datasource.DataSource):
    planner: ClassVar[tuple[Any, bytes] | None] = None
    _planned: _cluster.Plan | None = None

    @classmethod
    def name(cls) -> str:
        return "headrace"

    def _make_plan(self, columns: list[str] | None) -> _cluster.Plan:
        options = self.options
        _check_options(
            options, ("path", "paths", "columns", "partitions", "as_json", "eos", *_OPEN_OPTIONS)
        )
        paths = [options["path"]] if "path" in options else json.loads(options.get("paths", "[]"))
        request = {**options, "paths": paths, "columns": columns}
        if self.planner is None:
            return _plan(request, None)
        with connection.Client(self.planner[0], authkey=self.planner[1]) as client:
            client.send(request)
            reply: _cluster.Plan | str = client.recv()
        if isinstance(reply, str):
            raise RuntimeError(reply)
        return reply

    def schema(self) -> types.StructType:
        columns = self.options.get("columns")
        self._planned = self._make_plan(columns.split(",") if columns else None)
        return _spark_schema(self._planned)

    def reader(self, schema: types.StructType) -> "_Reader":
        plan = self._planned or self._make_plan(schema.names)
        for given, found in zip(schema, _spark_schema(plan), strict=True):
            if given.dataType.simpleString() != found.dataType.simpleString():
                raise TypeError(
                    f"column {found.name!r} is {found.dataType.simpleString()}, not "
                    f"{given.dataType.simpleString()}; read it as that, and then cast it"
                )
        return _Reader(plan.splits, to_arrow_schema(schema))

    def writer(self, schema: types.StructType, overwrite: bool) -> "_Writer":
        options = self.options
        _check_options(options, ("path", "format", *_CONVERT_OPTIONS))
        if "path" not in options:
            raise ValueError("no path was given to save()")
        return _Writer(
            Output(
                options["path"],
                options.get("format", "pack"),
                "overwrite" if overwrite else "append",
                {name: options[name] for name in _CONVERT_OPTIONS if name in options},
            )
        )


@dataclass
class _Reader(datasource.DataSourceReader):
    splits: list[_cluster.Split]
    schema: pa.Schema

    def partitions(self) -> list[datasource.InputPartition]:
        return [datasource.InputPartition(split) for split in self.splits]

    def read(self, partition: datasource.InputPartition) -> Iterator[pa.RecordBatch]:
        return (batch.cast(self.schema) for batch in partition.value.read())


@dataclass
class _Attempt(datasource.WriterCommitMessage):
    name: str | None


@dataclass
class _Writer(datasource.DataSourceArrowWriter):
    output: Output

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Attempt:
        return _Attempt(self.output.write(pyspark.TaskContext.get().partitionId(), iterator))

    def commit(self, messages: list[_Attempt]) -> None:
        self.output.commit(message.name for message in messages)

    def abort(self, messages: list[_Attempt | None]) -> None:
        self.output.abort()
