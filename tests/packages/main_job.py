"""The main job, for a Python with nothing but the package under test.

It takes the path of a JPEG file, and prints the libraries that were loaded.
"""

import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

import headrace as hr

assert Path(hr.__file__).is_relative_to(sys.prefix)

with hr.RecordWriter("train.tfrecord") as writer:
    for row in range(1000):
        writer.write({"label": row, "input_ids": np.arange(row % 7 + 1)})
hr.convert("train.tfrecord", "train.hrp")
for path in ("train.tfrecord", "train.hrp"):
    batches = list(hr.open(path).batches(64, shuffle=True, seed=1))
    labels = np.concatenate([batch["label"] for batch in batches]).tolist()
    assert labels != sorted(labels) == list(range(1000))
    assert all((batch["input_ids"].lengths == batch["label"] % 7 + 1).all() for batch in batches)


def png(pixels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    lines = zlib.compress(b"".join(b"\0" + line.tobytes() for line in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", lines) + chunk(b"IEND", b"")
    )


pixels = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
for name, file in {"a/1.png": png(pixels), "b/1.jpg": Path(sys.argv[1]).read_bytes()}.items():
    Path("photos", name).parent.mkdir(parents=True)
    Path("photos", name).write_bytes(file)
hr.convert("photos", "photos.tar")
images = hr.open("photos.tar").images("image", 40).batches(2)[0]["image"]
assert (images[0] == pixels).all()
assert images[1].std() > 10

# These go through simdjson, and through an exception of yaml-cpp's.
Path("hub").mkdir()
Path("hub/train.jsonl").write_text('{"a": 1}\n{"a": [null]}\n')
assert [row["a"] for row in hr.open("hub")] == [1, [None]]
Path("hub/README.md").write_text("---\nconfigs: [\n---\n")
try:
    hr.open("hub")
    sys.exit("a broken README was not refused")
except hr.DataError:
    pass

command = Path(sys.executable).with_name("headrace")
subprocess.check_call([command, "convert", "train.hrp", "-o", "again.tfrecord.gz"])
info = json.loads(subprocess.check_output([command, "info", "again.tfrecord.gz", "--json"]))
assert info["records"] == 1000

mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
print(json.dumps(sorted(path for path in mapped if ".so" in path)))
