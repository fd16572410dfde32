"""Writes one small file of each stored format into a new folder: see CONTRIBUTING.md."""

import json
import subprocess
import sys
from pathlib import Path

import contents
import numpy as np
import pyarrow as pa

import headrace as hr

ORDERS = {"in_order": False, "shuffled": True, "blocks": "blocks"}


def write_buffers(folder):
    for name, array in contents.arrays().items():
        codec = "zstd" if name == "zstd" else "auto"
        (folder / f"{name}.hrb").write_bytes(hr.compress(array, codec).to_bytes())
    cascaded = hr.compress(contents.arrays()["runs"], "cascaded", chunk_size=512)
    (folder / "cascaded.hrb").write_bytes(cascaded.to_bytes())


def write_pack(folder):
    types = {name: pa.list_(pa.from_numpy_dtype(a.dtype)) for name, a in contents.arrays().items()}
    types |= {"page_decimal": pa.float32(), "page_pair": pa.list_(pa.int16(), 2)}
    columns = {name: pa.array(rows, types.get(name)) for name, rows in contents.table().items()}
    hr.convert(pa.table(columns), folder / "table.hrp")
    tokens = pa.array(contents.token_rows(), pa.list_(pa.uint16()))
    hr.convert(pa.table({"tokens": tokens}), folder / "tokens.hrp")
    hr.convert(pa.table({"image": contents.image_rows()}), folder / "images.hrp")
    for name, columns in contents.page_forms().items():
        hr.convert(pa.table(columns), folder / f"{name}.hrp")


def write_indexed_files(folder):
    for name, records in {
        "plain.tfrecord": contents.RECORDS,
        "records.rec": contents.RECORDS,
        "gzip.tfrecord": contents.PADDED_RECORDS,
        "snappy.tfrecord": contents.RECORDS,
    }.items():
        compression = {"gzip.tfrecord": "gzip", "snappy.tfrecord": "snappy"}.get(name)
        with hr.RecordWriter(folder / name, compression=compression) as writer:
            for record in records:
                writer.write(record)
                writer.flush()  # which ends a deflate block, where a seek point can lie
    tokens = ({"tokens": np.array(tokens, np.uint16)} for tokens in contents.SEQUENCES)
    hr.convert(tokens, folder / "tokens.bin")
    for path in [*folder.glob("*.tfrecord"), folder / "records.rec", folder / "tokens.bin"]:
        subprocess.run([sys.executable, "-m", "headrace", "index", path], check=True)


def write_varlen_array(folder):
    with hr.VarLenArray("float32", memory=folder / "rows.hrv", rows=3, capacity_bytes=20) as array:
        for row in contents.VARLEN_ROWS:
            array.append(row)


def write_states(folder):
    states = {}
    for name in ("plain.tfrecord", "records.rec", "tokens.bin", "table.hrp"):
        for order, shuffle in ORDERS.items():
            loader = hr.open(folder / name).batches(2, shuffle=shuffle, seed=11, epoch=3)
            next(iter(loader))
            states[f"{name} {order}"] = loader.state_dict()
    lines = (f"{json.dumps(name)}: {json.dumps(state)}" for name, state in states.items())
    (folder / "states.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    release = Path(__file__).parent / sys.argv[1]
    release.mkdir()
    for write in (write_buffers, write_pack, write_indexed_files, write_varlen_array, write_states):
        write(release)
