"""verify, repair, skipping damage, and what sidecars show."""

import gzip
import json
import os
import pickle
import shutil

import numpy as np
import pytest

import headrace as hr
from headrace.compat import mxnet as mx
from support import cli, corpus, for_corpus_entries, rows, run_python, write

PAYLOADS = [b"%03d" % i * 8 for i in range(50)]
SIZE = {"a.tfrecord": 40, "a.rec": 32}


def flip(path, *offsets):
    data = bytearray(path.read_bytes())
    for offset in offsets:
        data[offset] ^= 0x10
    path.write_bytes(data)


def faults(*arguments):
    result = cli("verify", "--json", *arguments)
    verdict = json.loads(result.stdout)
    assert result.returncode == (0 if verdict["ok"] else 1)
    assert verdict["ok"] == (not verdict["faults"])
    return verdict["faults"]


def places(found):
    return [(os.path.basename(each["path"]), each["offset"], each["size"]) for each in found]


def write_tokens(folder):
    tokens = np.arange(30_000).reshape(-1, 100)
    hr.convert(({"tokens": row} for row in tokens), folder / "a.bin")
    return folder / "a.bin", tokens.tolist()


def write_groups(path):
    """A pack of three row groups."""
    values = np.random.default_rng(0).bytes(1 << 20)
    hr.convert(({"id": i, "blob": values} for i in range(40)), path)
    data = path.read_bytes()
    assert data.count(b"HRPGROUP") == 3
    return data


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz", "a.rec", "a.hrp", "a.bin"])
def test_verify_passes_what_we_write(tmp_path, name):
    hr.convert([{"tokens": [i, 2]} for i in range(9)], tmp_path / name, shards=2)
    result = cli("verify", tmp_path)
    assert result.returncode == 0
    assert result.stdout.startswith("no faults in 2 files (9 records")
    assert ("`headrace index` adds them" in result.stdout) == (name in ("a.rec", "a.bin"))


@for_corpus_entries(lambda entry: entry.get("format") in ("tfrecord", "recordio", "megatron"))
def test_verify_passes_the_files_of_other_tools(entry):
    assert faults(corpus(entry["file"])) == []


def test_verify_has_a_line_for_each_fault_of_each_file(tmp_path):
    for name in "abc":
        write(tmp_path / name, PAYLOADS)
    len(hr.records(tmp_path))
    flip(tmp_path / "a", 0, 3 * 40 + 20)
    os.truncate(tmp_path / "c", 49 * 40 + 7)
    (tmp_path / "d").write_text("<html>Not found</html>")
    assert places(faults(tmp_path)) == [("a", 0, 40), ("a", 120, 40), ("c", 1960, 7), ("d", 0, 0)]
    lines = cli("verify", tmp_path).stdout.splitlines()
    assert lines[1].startswith(f"{tmp_path}/a: bytes 120 to 160: payload CRC is")
    assert lines[4].startswith("4 faults in 4 files (147 records")


def test_verify_checks_payloads_and_that_files_agree(tmp_path):
    write(tmp_path / "a", [{"x": 1}, b"\x0a\x7f", {"x": 2}])
    (fault,) = faults(tmp_path / "a")
    assert fault["record"] == 1
    assert faults(tmp_path / "a", "--payload", "raw") == []
    write(tmp_path / "a", [{"x": 1}])
    write(tmp_path / "b", [{"x": 1.5}])
    (fault,) = faults(tmp_path)
    assert '"x"' in fault["problem"]
    write(tmp_path / "b", [b"\xff"])
    assert places(faults(tmp_path)) == [("b", 0, 0)]


def test_verify_compares_files_with_no_cache_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", "/dev/null/none")
    write(tmp_path / "a", [{"x": 1}])
    write(tmp_path / "b", [{"y": 1}, {"x": 1.5}])
    (fault,) = faults(tmp_path)
    assert (os.path.basename(fault["path"]), fault["record"]) == ("b", 1)


def test_verify_counts_shards_and_their_records(tmp_path):
    write(tmp_path / "d-train.tfrecord", PAYLOADS, shards=3)
    first, second, _ = sorted(tmp_path.iterdir())
    second.unlink()
    (fault,) = faults(tmp_path)
    assert "missing 00001" in fault["problem"]
    (tmp_path / "tfds").mkdir()
    shutil.copy(first, tmp_path / "tfds/d-train.tfrecord-00000-of-00002")
    splits = [{"name": "train", "shardLengths": ["18", "1"]}]
    (tmp_path / "tfds/dataset_info.json").write_text(json.dumps({"name": "d", "splits": splits}))
    short, missing = faults(tmp_path / "tfds")
    assert "17 records, but dataset_info.json says 18" in short["problem"]
    assert missing["path"].endswith("00001-of-00002")


@pytest.mark.parametrize(
    ("name", "flag", "index"),
    [
        ("a.tfrecord", [], "a.tfrecord.hri"),
        ("a.tfrecord", ["--dali"], "a.tfrecord.idx"),
        ("a.rec", [], "a.rec.hri"),
        ("a.rec", ["--mxnet"], "a.idx"),
    ],
)
def test_any_index_shows_a_cut_between_records(tmp_path, name, flag, index):
    path = write(tmp_path / name, PAYLOADS)
    cli("index", *flag, path)
    assert faults(path) == []
    os.truncate(path, 49 * SIZE[name])
    assert index in json.dumps(faults(path))
    if "--dali" not in flag:
        assert cli("info" if flag else "cat", path).returncode == 1
        kept = hr.records(path, on_damage="skip")
        assert list(kept) == PAYLOADS[:49]
        assert index in kept.damage[0].problem
        # An .idx does not say where its last record ends.
        assert kept.damage[0][1:3] == (49 * SIZE[name], 0 if flag else SIZE[name])


@pytest.mark.parametrize("name", SIZE)
def test_a_damaged_sidecar_is_a_fault_that_costs_no_record(tmp_path, name):
    path = write(tmp_path / name, PAYLOADS)
    cli("index", path)
    flip(tmp_path / f"{name}.hri", 150)
    (fault,) = faults(path)
    assert "rebuild it" in fault["problem"]
    assert list(hr.records(path, on_damage="skip")) == PAYLOADS
    assert cli("index", path).returncode == 0
    assert faults(path) == []


def test_with_a_sidecar_any_changed_byte_of_recordio_costs_only_its_record(tmp_path):
    path = write(tmp_path / "a.rec", PAYLOADS[:4])
    cli("index", path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.unlink()
        path.write_bytes(whole)
        flip(path, at)
        kept = hr.records(path, on_damage="skip")
        assert list(kept) == PAYLOADS[: at // 32] + PAYLOADS[at // 32 + 1 : 4]
        assert [each[1:3] for each in kept.damage] == [(at // 32 * 32, 32)]
        with pytest.raises(hr.DataError):
            list(iter(hr.records(path)))


def test_with_a_sidecar_recordio_is_found_again_after_missing_bytes(tmp_path):
    path = write(tmp_path / "a.rec", PAYLOADS)
    cli("index", path)
    whole = path.read_bytes()
    path.write_bytes(whole[:70] + whole[133:645] + whole[650:-40])
    kept = PAYLOADS[:2] + PAYLOADS[5:20] + PAYLOADS[21:48]
    assert list(hr.records(path, on_damage="skip")) == kept
    path.write_bytes(whole + write(tmp_path / "b.rec", [b"appended"]).read_bytes())
    assert list(hr.records(path, on_damage="skip")) == [*PAYLOADS, b"appended"]


@pytest.mark.parametrize("name", ["a.rec", "a.bin"])
def test_indexing_again_does_not_hide_what_the_sidecar_shows(tmp_path, name):
    (path,) = hr.convert([{"tokens": list(range(50))}], tmp_path / name)
    assert cli("index", path).returncode == cli("index", path).returncode == 0
    flip(path, 40)
    assert "delete this index" in cli("index", path).stderr
    assert faults(path)


def test_verify_tells_what_a_file_is_not(tmp_path):
    (tmp_path / "a.gz").touch()
    (tmp_path / "b").write_bytes(hr.compress(np.arange(9)).to_bytes())
    (tmp_path / "c.hrp").touch()
    empty, other, cut = (fault["problem"] for fault in faults(tmp_path))
    assert "no gzip stream" in empty
    assert "of another kind" in other
    assert "cut short" in cut


def test_repair_says_what_it_cannot_see_or_do(tmp_path):
    path = write(tmp_path / "a.rec", [{"x": 1}, b"\x0a\x7f", {"x": 2}])
    cli("index", "--mxnet", path)
    warnings = cli("repair", path, "-o", tmp_path / "b.rec").stderr
    assert "goes unseen" in warnings
    assert "record 1 at" in warnings
    assert cli("repair", path, "-o", tmp_path / "c.rec.gz").returncode == 2
    os.truncate(path, int((tmp_path / "a.idx").read_text().split()[3]))
    assert "an unknown amount" in cli("repair", path, "-o", tmp_path / "b.rec").stdout


def test_a_sidecar_guards_every_way_of_reading_recordio(tmp_path):
    path = write(tmp_path / "a.rec", PAYLOADS)
    other = write(tmp_path / "b.rec", PAYLOADS)
    cli("index", path)
    flip(path, 20)
    assert cli("cat", path).returncode == 1
    with pytest.raises(hr.DataError, match="changed"):
        next(iter(hr.records([path, other])))
    first, second = (pickle.loads(pickle.dumps(piece)) for piece in hr.open(path).splits(2))
    assert [row["record"] for row in second] == PAYLOADS[25:]
    with pytest.raises(hr.DataError, match="changed"):
        next(iter(first))


def test_a_sidecar_is_not_made_for_a_file_that_its_idx_shows_to_be_cut(tmp_path):
    path = write(tmp_path / "a.rec", PAYLOADS)
    cli("index", "--mxnet", path)
    os.truncate(path, 32)
    assert cli("index", path).returncode == 1
    assert not (tmp_path / "a.rec.hri").exists()


def test_a_sidecar_gives_megatron_checksums(tmp_path):
    path, tokens = write_tokens(tmp_path)
    assert cli("index", tmp_path / "a").stdout == f"{path}.hri\n"
    assert [row["tokens"] for row in rows(hr.open(path))] == tokens
    flip(path, 9000, 13000, 239_999)
    assert places(faults(path)) == [("a.bin", 8192, 8192), ("a.bin", 237_568, 2432)]
    dataset = hr.open(path)
    assert dataset[0]["tokens"].tolist() == tokens[0]
    for read in (
        lambda: dataset[11],
        lambda: rows(dataset),
        lambda: dataset.windows("tokens", 64)[17],
    ):
        with pytest.raises(hr.DataError, match=r"a\.bin: .*byte 8192: .*changed.*a\.bin\.hri"):
            read()


def test_that_sidecar_covers_the_idx_and_the_sizes(tmp_path):
    path, _ = write_tokens(tmp_path)
    cli("index", path)
    flip(tmp_path / "a.idx", 5000)
    assert ("a.idx", 4096, 1946) in places(faults(path))
    with pytest.raises(hr.DataError, match=r"a\.idx"):
        rows(hr.open(path))
    shutil.copy(tmp_path / "a.bin.hri", tmp_path / "old")
    hr.convert([{"tokens": [1]}], path)
    shutil.copy(tmp_path / "old", tmp_path / "a.bin.hri")
    with pytest.raises(hr.DataError, match="rebuild it"):
        hr.open(path)
    (tmp_path / "a.bin.hri").unlink()
    assert cli("index", path).returncode == 0
    assert len(hr.open(path)) == 1


def test_verify_checks_each_entry_of_megatron_with_no_sidecar(tmp_path):
    path, _ = write_tokens(tmp_path)
    flip(tmp_path / "a.idx", 34 + 4 * 100)
    (fault,) = faults(path)
    assert fault["record"] == 100


@pytest.mark.parametrize("name", SIZE)
def test_repair_keeps_each_intact_record_and_lists_the_rest(tmp_path, name):
    path, size = write(tmp_path / name, PAYLOADS), SIZE[name]
    flip(path, 0, 7 * size + 1)
    before = path.read_bytes()
    fixed = tmp_path / f"fixed-{name}"
    result = cli("repair", path, "-o", fixed, "--json")
    assert result.returncode == 0
    assert places(json.loads(result.stdout)["faults"]) == [(name, 0, size), (name, 7 * size, size)]
    assert list(hr.records(fixed)) == PAYLOADS[1:7] + PAYLOADS[8:]
    assert faults(fixed) == []
    assert cli("repair", path, "-o", fixed).stdout.endswith(
        f"wrote 48 records to {fixed}; left out {2 * size} bytes for 2 faults\n"
    )
    assert cli("repair", path, "-o", path).returncode == 2
    assert path.read_bytes() == before


def test_repair_keeps_the_keys_of_an_idx(tmp_path):
    writer = mx.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w")
    for key in (70, 5, 31):
        writer.write_idx(key, PAYLOADS[key % 50])
    writer.close()
    flip(tmp_path / "a.rec", 33)
    cli("repair", tmp_path / "a.rec", "-o", tmp_path / "b.rec")
    assert (tmp_path / "b.idx").read_text() == "70\t0\n31\t32\n"
    assert list(hr.records(tmp_path / "b.rec")) == [PAYLOADS[20], PAYLOADS[31]]


def test_repair_keeps_all_before_the_damage_in_a_compressed_file(tmp_path):
    plain = write(tmp_path / "plain", PAYLOADS).read_bytes()
    (tmp_path / "a").write_bytes(gzip.compress(plain[:1000]) + gzip.compress(plain[1000:])[:11])
    result = cli("repair", tmp_path / "a", "-o", tmp_path / "b")
    assert "gzip stream has no end" in result.stdout
    assert gzip.decompress((tmp_path / "b").read_bytes()) == plain[:1000]


def test_repair_and_skipping_keep_each_unharmed_row_group(tmp_path):
    path = tmp_path / "a.hrp"
    data = write_groups(path)
    second = data.index(b"HRPGROUP", 100)
    flip(path, second + 5000)
    assert places(faults(path)) == [("a.hrp", second, data.rindex(b"HRPGROUP") - second)]
    kept = [*range(16), *range(32, 40)]
    skipping = pickle.loads(pickle.dumps(hr.open(path, columns=["id"], on_damage="skip")))
    assert [row["id"] for row in skipping] == kept
    assert skipping.batches(1).state_dict() != hr.open(path).batches(1).state_dict()
    os.truncate(path, len(data) - 1)
    assert cli("repair", path, "-o", tmp_path / "b.hrp").returncode == 0
    assert [row["id"] for row in hr.open(tmp_path / "b.hrp")] == kept


def test_repair_writes_nothing_when_it_cannot_help(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(5000))
    write(tmp_path / "a.rec", PAYLOADS)
    write_tokens(tmp_path)
    before = sorted(tmp_path.iterdir())
    for source, name, status in [("zeros", "b", 1), ("a.rec", "b.hrp", 2), ("a.bin", "b", 2)]:
        assert cli("repair", tmp_path / source, "-o", tmp_path / name).returncode == status
    assert sorted(tmp_path.iterdir()) == before


def test_a_damaged_first_header_is_not_taken_for_zlib(tmp_path):
    path = write(tmp_path / "a", [bytes(40_056), b"kept"])
    flip(path, 9)
    assert list(hr.records(path, on_damage="skip")) == [b"kept"]


@pytest.mark.parametrize("blocks", [1, 20])
def test_snappy_is_known_by_its_block_sizes_when_the_first_is_damaged(tmp_path, blocks):
    path = write(tmp_path / "a", PAYLOADS, compression="snappy", input_buffer_size=2000 // blocks)
    whole = path.read_bytes()
    flip(path, 4)  # the size that it claims to have once decompressed
    with pytest.raises(hr.DataError, match="the snappy stream is damaged"):
        len(hr.records(path))
    path.write_bytes(whole)
    flip(path, whole.index(bytes([24, 0]), 6))  # the first record's length
    with pytest.raises(hr.DataError, match="in this snappy data"):
        hr.records(path)
    # Other records of that block may copy the byte.
    assert PAYLOADS[30] in set(hr.records(path, on_damage="skip")) < set(PAYLOADS)


@pytest.mark.parametrize("name", SIZE)
def test_ranks_that_skip_damage_agree_with_no_cache_in_common(tmp_path, name):
    path = write(tmp_path / name, PAYLOADS)
    flip(path, 1, 30 * SIZE[name])
    code = """
import os, sys, headrace as hr
rank = int(sys.argv[2])
os.environ["HEADRACE_CACHE"] += str(rank)
dataset = hr.open(sys.argv[1], on_damage="skip", threads=1 + rank)
loader = dataset.batches(4, shuffle=True, rank=rank, world_size=2)
print(len(dataset), *(int(record[:3]) for batch in loader for record in batch["record"].tolist()))
"""
    first, second = (
        [int(word) for word in run_python(code, path, rank).split()] for rank in (0, 1)
    )
    assert first[0] == second[0] == 48
    assert sorted(first[1:] + second[1:]) == [i for i in range(50) if i not in (0, 30)]
    pieces = hr.open(path, on_damage="skip").splits(3)
    assert sum(len(rows(pickle.loads(pickle.dumps(piece)))) for piece in pieces) == 48
