"""What the adapters for Ray and Spark share: planning a read, and committing a write."""

import itertools
import os
import pickle
import posixpath
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import fsspec
import pyarrow as pa

from headrace import _core
from headrace._arguments import Path
from headrace._batch import drain
from headrace._convert import convert
from headrace._dataset import Dataset
from headrace._feature import to_core

_EXTENSIONS = {
    "pack": ".hrp",
    "tfrecord": ".tfrecord",
    "recordio": ".rec",
    "megatron": ".bin",
    "parquet": ".parquet",
    "jsonl": ".jsonl",
}


@dataclass(frozen=True)
class Split:
    """One task's rows. Only `read` opens their files, so it is cheap to pass around."""

    rows: int
    pickled: bytes

    def read(self) -> Iterator[pa.RecordBatch]:
        # Not through an Arrow stream, which would make text of a DataError.
        for batch in drain(pickle.loads(self.pickled).scan()):
            yield pa.record_batch(batch)


@dataclass(frozen=True)
class Plan:
    schema: pa.Schema
    splits: list[Split]
    stored_bytes: int


def survey(job: object) -> object:
    """One file's part in the schema pass, for a worker."""
    return _core.SplitPlan.run(job)


def plan(
    dataset: Dataset, count: int | None, cores: int, run: Callable[[list[object]], Iterable[object]]
) -> Plan:
    """Cuts what `open` gave into splits. `run` has workers call `survey` on each job."""
    core = _core.SplitPlan(dataset._core, count or 0, cores)
    jobs = core.jobs()
    splits, messages = core.finish(list(run(jobs)) if jobs else [])
    for message in messages:
        warnings.warn(message, stacklevel=3)
    # Neither engine has bfloat16, and either would take its bits for an integer.
    found = Dataset(splits[0]).schema
    schema = {
        name: replace(kind, dtype="float32") if kind.dtype == "bfloat16" else kind
        for name, kind in found.items()
    }
    if any(kind.dtype == "bfloat16" for kind in found.values()):
        splits = [split.with_columns(None, to_core(schema)) for split in splits]
    return Plan(
        pa.schema(Dataset(splits[0])),
        [Split(len(split), pickle.dumps(split)) for split in splits],
        core.bytes,
    )


class Output:
    """A folder that many tasks write to.

    Each attempt at a task writes to a hidden folder of its own. Only `commit` moves files into
    sight, and only those of the attempts that the engine accepted, so a retry adds no rows.
    """

    def __init__(self, path: Path, format: str, mode: str, options: dict[str, Any]) -> None:
        if format not in _EXTENSIONS:
            raise ValueError(f"format must be one of {', '.join(_EXTENSIONS)}; got {format!r}")
        if mode not in ("append", "overwrite", "error"):
            raise ValueError(f'mode must be "append", "overwrite" or "error", got {mode!r}')
        url = os.fsdecode(path)
        self._is_local = "://" not in url or url.startswith("file://")
        self._store, self._folder = fsspec.url_to_fs(url, **options.get("storage_options") or {})
        if not self._is_local and any(character in self._folder for character in "*?["):
            raise ValueError(f"{url}: fsspec cannot move files to a URL that has *, ? or [ in it")
        self._job = uuid.uuid4().hex[:12]
        self._staging = f"{self._folder}/_staging-{self._job}"
        self._extension = _EXTENSIONS[format] + ".gz" * (options.get("compression") == "gzip")
        self._options = options
        self._replaces = mode == "overwrite"
        for name in map(posixpath.basename, self._visible()):
            if mode == "error":
                raise FileExistsError(f"{url} already holds {name!r}")
            if self._replaces and not name.startswith("part-"):
                raise FileExistsError(f"{url} holds {name!r}, which is no part file; move it away")

    def _visible(self) -> list[str]:
        self._store.invalidate_cache()
        paths = self._store.ls(self._folder, detail=False) if self._exists(self._folder) else []
        return [path for path in paths if not posixpath.basename(path).startswith(("_", "."))]

    def _exists(self, path: str) -> bool:
        return bool(self._store.exists(path))

    def write(self, task: int, batches: Iterable[Any]) -> str | None:
        """Runs one attempt, on a worker. Returns what `commit` takes for it."""
        rest = (batch for batch in batches if batch.num_rows)
        first = next(rest, None)
        if first is None:
            return None
        attempt = f"{self._staging}/{uuid.uuid4().hex}"
        path = f"{attempt}/part-{task:05}-{self._job}{self._extension}"
        if self._is_local:
            os.makedirs(attempt)
        dest = path if self._is_local else self._store.unstrip_protocol(path)
        convert(itertools.chain([first], rest), dest, **self._options)
        return attempt

    def commit(self, attempts: Iterable[str | None]) -> None:
        earlier = self._visible()
        # Listed first, so that one that is not there fails the write before anything has changed.
        paths = [path for each in attempts if each for path in self._store.ls(each, detail=False)]
        marker = f"{self._folder}/_SUCCESS"
        if self._exists(marker):
            self._store.rm(marker)
        for path in paths:
            self._store.mv(path, f"{self._folder}/{posixpath.basename(path)}")
        for path in earlier if self._replaces else []:
            self._store.rm_file(path)
        self.abort()
        if self._is_local:
            os.makedirs(self._folder, exist_ok=True)
        self._store.touch(marker)

    def abort(self) -> None:
        """Removes what is not committed."""
        self._store.invalidate_cache()
        if self._exists(self._staging):
            self._store.rm(self._staging, recursive=True)
