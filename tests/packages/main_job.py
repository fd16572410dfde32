"""The main job, for a Python with nothing but the package under test. It prints what was loaded."""

import json
import subprocess
import sys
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

command = Path(sys.executable).with_name("headrace")
subprocess.check_call([command, "convert", "train.hrp", "-o", "again.tfrecord.gz"])
info = json.loads(subprocess.check_output([command, "info", "again.tfrecord.gz", "--json"]))
assert info["records"] == 1000

mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
print(json.dumps(sorted(path for path in mapped if ".so" in path)))
