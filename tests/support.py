"""What the Python tests share."""

import json
import os
import re
import socket
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

CORPUS = Path(os.environ.get("HEADRACE_CORPUS", "/nonexistent"))
NO_CORPUS = "set HEADRACE_CORPUS to the corpus folder to run the tests on real files"


def corpus(name):
    if not (CORPUS / "manifest.json").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CORPUS)
    return CORPUS / name


def for_corpus_entries(accept):
    """Parametrizes `entry` over the manifest. With no corpus, one case is left to say so."""
    manifest = CORPUS / "manifest.json"
    entries = [{"file": "no-corpus"}]
    if manifest.exists():
        entries = [entry for entry in json.loads(manifest.read_text()) if accept(entry)]
        assert entries
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry["file"])


def write(path, records, **options):
    with hr.RecordWriter(path, **options) as writer:
        for record in records:
            writer.write(record)
    return path


def plain(value):
    """A row or a value with Python's own types in place of NumPy's."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def rows(dataset):
    return [plain(row) for row in dataset]


def cli(*arguments, **options):
    command = [sys.executable, "-m", "headrace", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def run_python(code, *arguments):
    """Runs `code` in a process of its own, which must end cleanly, and returns what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def torchrun_arguments(ranks):
    """What Python takes before a script's name to run it on that many ranks, over loopback."""
    place = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *place]


def run_cluster_sample(engine, **names):
    """Runs that engine's sample in the manual here, and returns the labels that it wrote."""
    page = (Path(__file__).parents[1] / "docs/guides/clusters.md").read_text()
    code = re.search(rf"```py\n(import headrace\.{engine}\n.*?)```", page, re.DOTALL)[1]
    write("train-0.tfrecord", ({"label": i, "input_ids": [7] * i} for i in range(3)))
    # The engine's processes keep the directory that they started in.
    exec(re.sub(r'"(?=train-|positives)', f'"{Path.cwd()}/', code), names)
    return sorted(row["label"] for row in hr.open("positives"))


def refusal(call, *arguments, setup=""):
    """The message of the error that `call` raises, in a process that may map only 256 MiB more
    than it has after `setup`, as under `ulimit -v`. Running out of memory fails the test."""
    code = f"""if True:
        import os, resource, sys, numpy as np, headrace as hr
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # each thread would map its own
        path = sys.argv[1]
        {setup}
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
        try: {call}
        except (hr.DataError, ValueError) as error: print(error)"""
    return run_python(code, *arguments)


def tfrecord_header(length):
    crc = 0xFFFFFFFF
    for byte in struct.pack("<Q", length):
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<QI", length, ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(value, padding=0):
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    groups += [0] * padding
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def field(number, content):
    """A length-delimited protobuf field."""
    return varint(number << 3 | 2) + varint(len(content)) + content


def open_outputs(process, folder):
    links = []
    for path in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            links.append(os.readlink(path))
        except FileNotFoundError:
            continue
    return sum(link.startswith(str(folder)) for link in links)


def reads_during(action):
    """The bytes and the calls that this process reads with while `action` runs."""

    def counters():
        fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
        return np.array([int(fields["rchar"]), int(fields["syscr"])])

    before = counters()
    action()
    return (counters() - before).tolist()
