"""The same rows in each format that holds columns, for the tests of URLs and clusters."""

import numpy as np
import pyarrow as pa

import headrace as hr

TOKENS = [[i, *range(1000, 1000 + i % 5), 7777] for i in range(60)]
FORMATS = ["tar", "tar.gz", "parquet", "jsonl", "arrow", "bin"]


def write_shards(folder, extension):
    """Writes three shards, and returns the options that open them and the rows that they hold."""
    written = [{"id": i, "tokens": tokens} for i, tokens in enumerate(TOKENS)]
    if extension.startswith("tar"):
        written = [{"__key__": f"{i:02}", "cls": i, "txt": "é" * i} for i in range(len(TOKENS))]
    folder.mkdir(exist_ok=True)
    for shard in range(3):
        path, own = folder / f"a-{shard}.{extension}", written[20 * shard :][:20]
        if extension == "bin":
            np.concatenate([row["tokens"] for row in own]).astype("u2").tofile(path)
        elif extension == "arrow":
            table = pa.Table.from_pylist(own)
            with pa.ipc.new_stream(path, table.schema) as file:
                file.write_table(table, 7)
        else:
            hr.convert(own, path)
    if extension == "bin":
        return {"dtype": "uint16", "eos": 7777}, [{"tokens": tokens} for tokens in TOKENS]
    return {}, written
