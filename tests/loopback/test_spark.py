"""Spark for real, in local mode."""

import decimal
import os
import sys

import pytest
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import every_format
import headrace as hr
import headrace.spark
from every_type import every_type, exactly
from support import rows, run_cluster_sample, write

# Spark warns of its own code, and leaves sockets open.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::ResourceWarning")


@pytest.fixture(scope="module")
def worker_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def spark(tmp_path_factory, worker_cache):
    """Its tasks may fail once, and have an index cache that the driver does not see."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("HEADRACE_CACHE", str(tmp_path_factory.mktemp("planner")))
        session = (
            SparkSession.builder.master("local[2,2]")
            .config("spark.executorEnv.HEADRACE_CACHE", worker_cache)
            .config("spark.sql.warehouse.dir", tmp_path_factory.mktemp("warehouse"))
            .config("spark.ui.enabled", False)
            .config("spark.ui.showConsoleProgress", False)
            .getOrCreate()
        )
    headrace.spark.register(session)
    yield session
    session.stop()


def collected(frame):
    return [row.asDict() for row in frame.collect()]


def test_several_tasks_read_one_file_that_only_workers_have_surveyed(
    spark, tmp_path, cache, worker_cache
):
    records = [{"id": i, "ids": [i] * (i % 3)} for i in range(300)]
    path = write(tmp_path / "a.tfrecord.gz", [*records, {"id": 300, "late": 0.5}])
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    before = len(jobs())
    frame = spark.read.format("headrace").option("partitions", 3).load(str(path))
    assert (len(jobs()), list(cache.iterdir())) == (before + 1, [])
    (index,) = worker_cache.iterdir()
    index.unlink()  # as on a node that did not make the pass
    found = collected(frame.selectExpr("*", "spark_partition_id() as task"))
    assert ({row.pop("task") for row in found}, list(worker_cache.iterdir())) == ({0, 1, 2}, [])
    assert found == rows(hr.open(path))
    assert "tensorflow" not in sys.modules


def test_types_that_spark_lacks_are_widened_exactly(spark, tmp_path):
    _, written = every_type(tmp_path / "a.hrp", count=9)
    frame = spark.read.format("headrace").load(str(tmp_path / "a.hrp"))
    kinds = dict(frame.dtypes)
    assert [kinds[f"{name}_0"] for name in ("uint8", "uint32", "uint64", "bfloat16")] == [
        "smallint",
        "bigint",
        "decimal(20,0)",
        "float",
    ]

    def plain(value):
        if isinstance(value, list):
            return [plain(item) for item in value]
        return {decimal.Decimal: int, bytearray: bytes}.get(type(value), lambda same: same)(value)

    found = [{name: plain(value) for name, value in row.items()} for row in collected(frame)]
    assert exactly(found) == exactly(written)


def test_a_retried_task_leaves_no_duplicates_and_modes_append_and_overwrite(spark, tmp_path):
    def fail_once(batches):
        yield from batches
        if (TaskContext.get().partitionId(), TaskContext.get().attemptNumber()) == (1, 0):
            (tmp_path / "failed").touch()
            raise RuntimeError("this attempt fails after its last row")

    def save(frame, mode):
        frame.write.format("headrace").option("format", "tfrecord").mode(mode).save(str(out))
        return sorted(row["id"] for row in hr.open(out))

    out = tmp_path / "out"
    numbers = spark.range(0, 60, 1, 2)
    assert save(numbers.mapInArrow(fail_once, numbers.schema), "append") == list(range(60))
    assert (tmp_path / "failed").exists()
    assert save(spark.range(60, 61, 1, 2), "append") == list(range(61))
    own = spark.read.format("headrace").schema("id long").load(str(out))
    assert save(own.where("id < 5"), "overwrite") == list(range(5))
    assert [name for name in os.listdir(out) if not name.startswith("part-")] == ["_SUCCESS"]


def test_damage_and_a_mistyped_option_are_named(spark, tmp_path):
    path = write(tmp_path / "a", [{"x": 1}] * 3)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(PySparkException, match=r"a: record 2 at byte \d+"):
        spark.read.format("headrace").load(str(path))
    with pytest.raises(PySparkException, match="unknown option 'partition'"):
        spark.read.format("headrace").option("partition", 2).load(str(path))


def test_the_sample_in_the_docs_runs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_cluster_sample("spark", spark=spark) == [1, 2]


@pytest.mark.parametrize("extension", ["tar", "parquet", "arrow", "bin"])
def test_each_format_is_read_by_several_tasks(spark, tmp_path, extension):
    options, written = every_format.write_shards(tmp_path / "data", extension)
    reader = spark.read.format("headrace").options(partitions=2, **options)
    assert collected(reader.load(str(tmp_path / "data"))) == written


def test_a_json_column_is_a_string(spark, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"m": [{"a": 1}]}')
    reader = spark.read.format("headrace").option("as_json", "m")
    assert collected(reader.load(str(tmp_path / "a.jsonl"))) == [{"m": '[{"a":1}]'}]
