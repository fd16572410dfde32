"""How the adapters for Ray and Spark plan a read."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from headrace import _core
from headrace._batch import drain
from headrace._dataset import Dataset
from headrace._feature import to_core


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
