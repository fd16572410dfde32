"""Files go both ways between TensorFlow and headrace."""

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr
import workloads
from readers import tf_features
from support import write


def tf_write(path, payloads, options=""):
    with tf.io.TFRecordWriter(str(path), options) as writer:
        for payload in payloads:
            writer.write(payload)
    return path


def tf_read(path, compression=""):
    return list(tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator())


def sample(workload, count):
    return list(workload.generate(count, np.random.default_rng(0)))


def test_our_framing_is_tensorflows_to_the_byte(tmp_path):
    payloads = [np.random.default_rng(size).bytes(size) for size in (0, 1, 255, 256, 300_000)]
    ours = write(tmp_path / "ours", payloads)
    assert ours.read_bytes() == tf_write(tmp_path / "theirs", payloads).read_bytes()


@pytest.mark.parametrize("workload", workloads.ALL, ids=lambda workload: workload.name)
def test_batches_equal_those_of_parse_example(tmp_path, workload):
    payloads = [workloads.serialize(row) for row in sample(workload, 300)]
    path = tf_write(tmp_path / "a.tfrecord", payloads)
    for source in (path, hr.convert(path, tmp_path / "a.hrp")):
        for batch in hr.open(source, defaults={"*": 0}).batches(128, shuffle=True):
            parsed = tf.io.parse_example(
                [payloads[i] for i in batch.indices], tf_features(workload)
            )
            assert set(parsed) == set(batch)
            for name, column in parsed.items():
                ragged = isinstance(column, tf.RaggedTensor)
                assert batch[name].tolist() == (
                    column.to_list() if ragged else column.numpy().tolist()
                )


@pytest.mark.parametrize("workload", workloads.ALL, ids=lambda workload: workload.name)
def test_tensorflow_reads_the_examples_that_we_write(tmp_path, workload):
    records = sample(workload, 50)
    expected = [tf.train.Example.FromString(workloads.serialize(row)) for row in records]
    from_dicts = write(tmp_path / "a", records)
    (from_pack,) = hr.convert(hr.convert(from_dicts, tmp_path / "a.hrp"), tmp_path / "b.tfrecord")
    for path in (from_dicts, from_pack):
        assert [tf.train.Example.FromString(payload) for payload in tf_read(path)] == expected


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "gzip"},
        {"compression": "zlib"},
        {"compression": "snappy"},
        {"compression": "gzip", "level": 1, "window_bits": 9, "mem_level": 1, "strategy": 2},
        {"compression": "zlib", "input_buffer_size": 100, "output_buffer_size": 16},
    ],
    ids=str,
)
def test_tensorflow_reads_every_compressed_kind(tmp_path, options):
    payloads = [np.random.default_rng(size).bytes(size) for size in (3, 262_145, 0, 1_000_000)]
    with hr.RecordWriter(tmp_path / "a", **options) as writer:
        for payload in payloads:
            writer.write(payload)
            writer.flush()
    assert tf_read(tmp_path / "a", options["compression"].upper()) == payloads


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB", "SNAPPY"])
def test_what_tensorflow_compresses_is_read(tmp_path, compression):
    payloads = [np.random.default_rng(size).bytes(size) for size in (3, 262_145, 0, 1_000_000)]
    tf.raw_ops.DatasetToTFRecord(
        input_dataset=tf.data.Dataset.from_tensor_slices(payloads)._variant_tensor,
        filename=str(tmp_path / "a"),
        compression_type=compression,
    )
    assert list(hr.records(tmp_path / "a")[::-1]) == payloads[::-1]


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_serialized_tensors_decode_when_the_schema_asks(tmp_path, dtype, shape):
    array = (np.arange(np.prod(shape, dtype=int)) - 1.5).astype("i1").astype(dtype).reshape(shape)
    ones = np.ones(shape, dtype)
    typed = (
        tf.make_tensor_proto(ones.dtype.type(1), shape=shape)
        if ones.size
        else tf.make_tensor_proto(ones)
    )
    records = [{"x": tf.io.serialize_tensor(array).numpy()}, {"x": typed.SerializeToString()}]
    path = write(tmp_path / "a", records)
    assert hr.open(path).schema == {"x": hr.Feature("bytes")}
    dataset = hr.open(path, schema={"x": hr.Feature(dtype, [None] * len(shape))})
    assert dataset.take([0, 1])["x"].tolist() == [array.tolist(), ones.tolist()]
