import os
import struct

import numpy as np
import pytest

import headrace as hr
from support import rows

SEQUENCES = [[1, 2, 3], [], [4], [500, 65535]]


def write_pair(prefix, boundaries=(0, 1, 2, 3, 4), modes=(), dtype="u2", code=8):
    """With no boundaries it is fairseq's variant."""
    lengths = np.array([len(sequence) for sequence in SEQUENCES], "i4")
    pointers = (np.cumsum(lengths) - lengths) * np.dtype(dtype).itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, code, len(lengths))
    header += struct.pack("<Q", len(boundaries)) if boundaries else b""
    arrays = [lengths, pointers.astype("i8"), np.array(boundaries, "i8"), np.array(modes, "i1")]
    prefix.with_suffix(".idx").write_bytes(header + b"".join(array.tobytes() for array in arrays))
    prefix.with_suffix(".bin").write_bytes(
        b"".join(np.array(s, dtype).tobytes() for s in SEQUENCES)
    )
    return prefix


def column(dataset, name):
    return [row[name] for row in rows(dataset)]


def test_a_prefix_either_file_or_the_folder_opens_it(tmp_path):
    write_pair(tmp_path / "a")
    for name in ("a", "a.bin", "a.idx", "."):
        dataset = hr.open(tmp_path / name)
        assert dataset.schema["tokens"] == hr.Feature("uint16", (None,))
        assert column(dataset, "tokens") == SEQUENCES
    assert hr.records(tmp_path / "a")[3] == b"\xf4\x01\xff\xff"
    assert column(hr.open([tmp_path / "a"] * 2), "document") == list(range(8))


def test_documents_and_modes_come_back_from_a_pack_to_the_byte(tmp_path):
    source = write_pair(tmp_path / "a", boundaries=(0, 0, 3, 3, 4, 4), modes=(0, 1, 0, -1))
    assert column(hr.open(source), "document") == [1, 1, 1, 3]
    hr.convert(hr.convert(source, tmp_path / "a.hrp"), tmp_path / "b.bin")
    for extension in (".bin", ".idx"):
        assert (tmp_path / f"b{extension}").read_bytes() == (
            tmp_path / f"a{extension}"
        ).read_bytes()
    assert column(hr.open(hr.convert(hr.open(source)[1:], tmp_path / "c.bin")), "document") == [
        0,
        0,
        1,
    ]


def test_packs_of_separate_sets_merge_as_the_sets_do(tmp_path):
    sets = [write_pair(tmp_path / "a", (0, 4)), write_pair(tmp_path / "b", (0, 3, 4, 4))]
    packs = [hr.convert(each, each.with_suffix(".hrp"))[0] for each in sets]
    hr.convert(sets, tmp_path / "direct.bin")
    for source in (packs, hr.convert(packs, tmp_path / "both.hrp")):
        merged = hr.convert(source, tmp_path / "c.bin")
        assert column(hr.open(merged), "document") == [0, 0, 0, 0, 1, 1, 1, 2]
        assert (tmp_path / "c.idx").read_bytes() == (tmp_path / "direct.idx").read_bytes()


@pytest.mark.parametrize(("dtype", "code"), [("f4", 6), ("f8", 6), ("f4", 7), ("f8", 7), ("u4", 9)])
@pytest.mark.parametrize("boundaries", [(), (0, 1, 2, 3, 4)])
def test_variants_and_float_widths_are_told_from_the_data(tmp_path, dtype, code, boundaries):
    dataset = hr.open(write_pair(tmp_path / "a", boundaries, dtype=dtype, code=code))
    assert dataset.schema["tokens"].dtype == np.dtype(dtype).name
    assert (column(dataset, "tokens"), column(dataset, "document")) == (SEQUENCES, [0, 1, 2, 3])


def test_an_index_that_stops_short_is_read_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="no document holds the last 2 sequences"):
        assert column(hr.open(write_pair(tmp_path / "a", (0, 2))), "document") == [0, 0, 1, 2]


@pytest.mark.parametrize("name", ["a.bin", "a.idx"])
def test_a_cut_at_any_byte_is_an_error(tmp_path, name):
    write_pair(tmp_path / "a")
    for size in reversed(range((tmp_path / name).stat().st_size)):
        os.truncate(tmp_path / name, size)
        with pytest.raises(hr.DataError, match=r"a\.(idx|bin)"):
            hr.open(tmp_path / "a")


def test_a_changed_length_or_pointer_is_never_a_wrong_row(tmp_path):
    whole = write_pair(tmp_path / "a").with_suffix(".idx").read_bytes()
    for at in range(34, 34 + 12 * len(SEQUENCES)):
        (tmp_path / "a.idx").write_bytes(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])
        with pytest.raises(hr.DataError):
            rows(hr.open(tmp_path / "a"))


def test_other_data_is_written_if_it_fits(tmp_path):
    schema = {"ids": hr.Feature("uint16", (None,))}
    hr.convert(({"ids": sequence} for sequence in SEQUENCES), tmp_path / "a.bin", schema=schema)
    assert (tmp_path / "a.idx").read_bytes() == write_pair(tmp_path / "b").with_suffix(
        ".idx"
    ).read_bytes()
    with pytest.raises(hr.DataError, match='does not fit the columns "ids", "text"'):
        hr.convert([{"ids": [1], "text": "a"}], tmp_path / "c.bin")
    with pytest.raises(hr.DataError, match="70000"):
        hr.convert([{"ids": [70_000]}], tmp_path / "c.bin", schema=schema)
    assert not list(tmp_path.glob("c*"))
