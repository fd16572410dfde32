"""Raw token files, as nanoGPT, llm.c, OLMo and datatrove lay them out."""

import gzip
import os
import pickle

import numpy as np
import pytest

import headrace as hr
from support import cli, corpus, reads_during

DOCUMENTS = [[5, 6, 9], [9], [700, 8, 9], [1, 2]]
TOKENS = [token for document in DOCUMENTS for token in document]
ENDS = np.cumsum([len(document) for document in DOCUMENTS])


def documents(*arguments, **options):
    dataset = pickle.loads(pickle.dumps(hr.open(*arguments, **options)))
    return dataset["tokens"].tolist()


def raw(path, dtype, header=()):
    head = np.zeros(256 if header else 0, "<i4")
    head[: len(header)] = header
    path.write_bytes(head.tobytes() + np.array(TOKENS, dtype).tobytes())
    return path


@pytest.mark.parametrize("name", ["val.bin", "part-0.npy", "a.ds"])
def test_a_width_is_never_guessed(tmp_path, name):
    path = raw(tmp_path / name, "u4")
    with pytest.raises((hr.DataError, ValueError), match=r"dtype=.*--dtype"):
        hr.open(path)
    assert documents([path, path], dtype=np.uint32) == [TOKENS, TOKENS]
    assert documents([path, path], dtype="uint32", eos=9) == DOCUMENTS * 2
    assert (
        cli("cat", path, "--dtype", "uint32", "--eos", "9", "--head", "1").stdout
        == '{"tokens":[5,6,9]}\n'
    )


@pytest.mark.parametrize(
    ("magic", "version", "dtype"), [(20240520, 1, "uint16"), (20240801, 7, "uint32")]
)
def test_llm_cs_header_gives_the_width_and_must_fit_the_size(tmp_path, magic, version, dtype):
    path = raw(tmp_path / "a.bin", dtype, [magic, version, len(TOKENS)])
    assert hr.open(path).schema == {"tokens": hr.Feature(dtype, (None,))}
    assert documents(path, eos=9) == DOCUMENTS
    with pytest.raises(hr.DataError, match=f"its tokens are {dtype}, not uint8"):
        hr.open(path, dtype="uint8")
    os.truncate(path, path.stat().st_size - 4)
    with pytest.raises(hr.DataError, match="cut short"):
        hr.open(path)
    with pytest.raises(hr.DataError, match="multiple-choice"):
        hr.open(raw(path, dtype, [20240522, 1, 1]))


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
@pytest.mark.parametrize("writer", ["olmo", "datatrove"])
def test_a_side_file_gives_the_documents_and_the_width(tmp_path, writer, dtype):
    path = raw(tmp_path / ("a.npy" if writer == "olmo" else "a.ds"), dtype)
    if writer == "olmo":
        lines = [
            f"{end - len(each)},{end},id,s3://x,1\r\n"
            for end, each in zip(ENDS, DOCUMENTS, strict=True)
        ]
        (tmp_path / "a.csv.gz").write_bytes(gzip.compress("".join(lines).encode()))
    else:
        ENDS.astype("<u8").tofile(tmp_path / "a.ds.index")
        (tmp_path / "total.ds.metadata").write_text("gpt2|2\n9\n9 T")
    assert hr.open(tmp_path).schema["tokens"].dtype == dtype
    assert documents(tmp_path) == DOCUMENTS
    assert documents(path, eos=6, dtype=dtype) == [TOKENS[:2], TOKENS[2:]]
    os.truncate(path, path.stat().st_size - 4)
    with pytest.raises(hr.DataError, match="its side file lists 9 tokens"):
        hr.open(path)
    assert cli("verify", path).returncode == 1


def test_a_true_npy_may_lie_beside_headerless_ones(tmp_path):
    np.save(tmp_path / "a.npy", np.array(TOKENS, "u2"))
    raw(tmp_path / "b.npy", "u2")
    assert documents(tmp_path, dtype="uint16") == [TOKENS, TOKENS]


def test_nanogpts_folder_has_splits(tmp_path):
    raw(tmp_path / "train.bin", "u2")
    np.array([1], "u2").tofile(tmp_path / "val.bin")
    (tmp_path / "meta.pkl").touch()
    with pytest.warns(UserWarning, match='reading "train"'):
        assert documents(tmp_path, dtype="uint16") == [TOKENS]
    assert documents(tmp_path, dtype="uint16", split="val") == [[1]]


def test_options_that_cannot_be_right_are_refused_or_warned_of(tmp_path):
    path = raw(tmp_path / "a.bin", "u2")
    with pytest.raises(ValueError, match="no uint16 token can be"):
        hr.open(path, dtype="uint16", eos=70_000)
    with pytest.raises(ValueError, match="tokens are integers"):
        hr.open(path, dtype="float16")
    with pytest.raises(hr.DataError, match="no whole number of uint32"):
        hr.open(path, dtype="uint32")
    with pytest.raises(ValueError, match=r"but .*a\.hrp is pack"):
        hr.open(hr.convert([{"x": 1}], tmp_path / "a.hrp"), dtype="uint16")
    for use in (len, lambda data: len(data.windows("tokens", 2)), lambda data: [*data.batches(2)]):
        with pytest.warns(UserWarning, match="the token 3 ends no document") as given:
            use(hr.open(path, dtype="uint16", eos=3))
        assert len(given) == 1
    np.arange(1000, dtype="u4").tofile(path)
    with pytest.warns(UserWarning, match="may be uint32"):
        hr.open(path, dtype="uint16")


def test_a_window_reads_only_its_own_tokens_however_far_they_lie(tmp_path):
    path = tmp_path / "a.bin"
    with path.open("wb") as file:
        file.seek(2 * (2**32 - 2))
        file.write(np.arange(1, 11, dtype="u2").tobytes())
    windows = hr.open(path, dtype="uint16").windows("tokens", 8)
    taken = []
    read, _ = reads_during(lambda: taken.extend(windows.take([-2, -1])["tokens"].tolist()))
    assert taken == [[0] * 6 + [1, 2], [*range(3, 11)]]
    assert read < 1000


def test_documents_are_found_across_the_steps_of_the_pass_and_then_cached(tmp_path):
    tokens = np.random.default_rng(0).integers(0, 5000, 3 << 20, "u2")
    tokens[[(1 << 20) - 1, 2 << 20]] = 7
    tokens.tofile(tmp_path / "a.bin")
    column = hr.open(tmp_path / "a.bin", dtype="uint16", eos=7)["tokens"]
    np.testing.assert_array_equal(column.offsets[1:-1], np.flatnonzero(tokens == 7) + 1)
    np.testing.assert_array_equal(column.values, tokens)
    assert (
        reads_during(lambda: len(hr.open(tmp_path / "a.bin", dtype="uint16", eos=7)))[0] < 1 << 20
    )


@pytest.mark.parametrize(
    ("name", "dtype"), [("nanogpt-char/val.bin", "u2"), ("olmo-core/sample-tokens.npy", "u4")]
)
def test_real_files_are_what_numpy_reads(name, dtype):
    path = corpus("tokens") / name
    np.testing.assert_array_equal(hr.open(path, dtype=dtype)[0]["tokens"], np.fromfile(path, dtype))


@pytest.mark.parametrize("name", ["a.bin", "a.npy"])
def test_verify_asks_for_the_dtype_too(tmp_path, name):
    assert "--dtype" in cli("verify", raw(tmp_path / name, "u2")).stdout
