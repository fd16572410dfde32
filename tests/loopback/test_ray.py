"""Ray Data for real, on one node."""

import json
import os
import sys

import numpy as np
import pyarrow as pa
import pytest
import ray
from ray.data.extensions import ArrowTensorTypeV2

import every_format
import headrace as hr
import headrace.ray
from support import reads_during, rows, run_cluster_sample, write

# Ray warns of its own code, and leaves its log files open.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::ResourceWarning"
)


@pytest.fixture(scope="module", autouse=True)
def worker_cache(tmp_path_factory):
    """Runs Ray, whose workers have an index cache that the driver does not see."""
    folder = tmp_path_factory.mktemp("workers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADRACE_CACHE", str(folder))
        ray.init(num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    ray.data.DataContext.get_current().enable_progress_bars = False
    yield folder
    ray.shutdown()


def by_id(found):
    return sorted(found, key=lambda row: row["id"])


def test_several_tasks_read_one_file_that_only_workers_have_surveyed(tmp_path, cache, worker_cache):
    records = [{"id": i, "blob": bytes(2000), "ids": [i] * (i % 3)} for i in range(4000)]
    path = write(tmp_path / "a.tfrecord", [*records, {"id": 4000, "late": 0.5}])
    headrace.ray.read(write(tmp_path / "warm", [{"x": 1}]))  # so that all is imported
    made = []
    driver_bytes, _ = reads_during(lambda: made.append(headrace.ray.read(path, None, 3)))
    assert driver_bytes < path.stat().st_size / 10
    assert (list(cache.iterdir()), len(list(worker_cache.iterdir()))) == ([], 2)
    for index in worker_cache.iterdir():  # as on a node that did not make the pass
        index.unlink()
    dataset = made[0].materialize()
    assert (dataset.num_blocks(), list(worker_cache.iterdir())) == (3, [])
    assert by_id(dataset.take_all()) == rows(hr.open(path))
    assert "tensorflow" not in sys.modules


def test_tensors_keep_their_shapes_in_both_directions(tmp_path):
    pixels = np.arange(48, dtype=np.uint8).reshape(8, 2, 3)
    schema = {"id": hr.Feature("int8"), "x": hr.Feature("u1", (2, 3)), "b": hr.Feature("bfloat16")}
    dicts = ({"id": i, "x": x, "b": 1.5} for i, x in enumerate(pixels))
    dataset = headrace.ray.read(hr.convert(dicts, tmp_path / "a.hrp", schema=schema))
    doubled = dataset.map_batches(lambda batch: batch | {"y": batch["x"] * 2})
    headrace.ray.write(doubled, tmp_path / "out")
    back = hr.open(tmp_path / "out")
    assert back.schema == schema | {"b": hr.Feature("float32"), "y": schema["x"]}
    assert rows(back) == [
        {"id": i, "x": x.tolist(), "b": 1.5, "y": (2 * x).tolist()} for i, x in enumerate(pixels)
    ]


def test_a_task_that_dies_after_writing_its_file_leaves_no_duplicates(tmp_path, monkeypatch):
    class DiesOnce(headrace.ray._Sink):
        def write(self, blocks, ctx):
            attempt = super().write(blocks, ctx)
            if ctx.task_idx == 1 and not (tmp_path / "died").exists():
                (tmp_path / "died").write_text(" ".join(os.listdir(attempt)))
                os._exit(1)
            return attempt

    monkeypatch.setattr(headrace.ray, "_Sink", DiesOnce)
    headrace.ray.write(ray.data.range(90, override_num_blocks=3), tmp_path / "out", "tfrecord")
    assert (tmp_path / "died").read_text().startswith("part-00001")
    assert [row["id"] for row in hr.open(tmp_path / "out")] == list(range(90))
    assert len(os.listdir(tmp_path / "out")) == 4  # with _SUCCESS


def test_a_write_that_fails_leaves_the_earlier_files(tmp_path):
    headrace.ray.write(ray.data.range(4, override_num_blocks=1), tmp_path, "recordio")
    before = sorted(tmp_path.iterdir())
    floats = ray.data.from_items([{"id": 0.5}, {"id": 0.1}], override_num_blocks=2)
    with pytest.raises(hr.DataError, match="float32 cannot hold"):
        headrace.ray.write(floats, tmp_path, "recordio", mode="overwrite")
    assert sorted(tmp_path.iterdir()) == before


def test_rays_own_tensors_keep_their_shape_and_its_objects_are_refused(tmp_path):
    storage = pa.array([range(6), range(6, 12)], pa.large_list(pa.int8()))
    tensors = pa.ExtensionArray.from_storage(ArrowTensorTypeV2((2, 3), pa.int8()), storage)
    headrace.ray.write(ray.data.from_arrow(pa.table({"x": tensors[1:]})), tmp_path)
    assert rows(hr.open(tmp_path)) == [{"x": [[6, 7, 8], [9, 10, 11]]}]
    with pytest.raises(TypeError, match="column 'x' holds Python objects"):
        headrace.ray.write(ray.data.from_items([{"x": object()}]), tmp_path)


def test_the_sample_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_cluster_sample("ray") == [1, 2]


@pytest.mark.parametrize("extension", every_format.FORMATS)
def test_each_format_is_read_by_several_tasks(tmp_path, cache, extension):
    options, written = every_format.write_shards(tmp_path / "data", extension)
    dataset = headrace.ray.read(tmp_path / "data", None, 2, **options).materialize()
    assert dataset.num_blocks() >= 2
    assert sorted(dataset.take_all(), key=repr) == sorted(written, key=repr)
    assert not list(cache.glob("*.rows"))


def test_a_json_column_is_text_and_is_written_back_as_json(tmp_path):
    written = [{"id": 0, "x": [1, None]}, {"id": 1, "x": {"a": "b"}}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, written)))
    dataset = headrace.ray.read(tmp_path / "a.jsonl")
    assert [json.loads(row["x"]) for row in by_id(dataset.take_all())] == [[1, None], {"a": "b"}]
    headrace.ray.write(dataset, tmp_path / "out")
    assert by_id(hr.open(tmp_path / "out")) == written
