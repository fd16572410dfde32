"""Files that change in place, or are replaced, while a data set has them open."""

import contextlib
import os
import resource
import shutil
import time

import numpy as np
import pytest

import headrace as hr
from support import rows

EXTENSIONS = [".hrp", ".tfrecord", ".rec", ".bin", ".npy"]


def write_version(folder, extension, seed):
    """The files of all seeds have one size and layout."""
    folder.mkdir()
    tokens = np.random.default_rng(seed).integers(2**21, 2**22, (300, 40))
    if extension == ".npy":
        np.save(folder / "a.npy", tokens)
    else:
        hr.convert(({"tokens": row} for row in tokens), folder / f"a{extension}")
    return folder / f"a{extension}"


@pytest.fixture(params=["mmap=False", "no descriptor"])
def unmapped(request, tmp_path):
    """Opens a file so that each read goes to the system."""
    if request.param == "mmap=False":
        yield lambda path: hr.open(path, mmap=False)
        return
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    (tmp_path / "empty.tfrecord").touch()
    held = hr.open([tmp_path / "empty.tfrecord"] * 64)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    yield lambda path: hr.open(path, mmap=path.suffix not in (".hrp", ".npy"))
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    del held


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_file_that_is_overwritten_in_place_is_an_error(tmp_path, unmapped, extension):
    path, other = (write_version(tmp_path / str(seed), extension, seed) for seed in (0, 1))
    assert path.stat().st_size == other.stat().st_size
    dataset = unmapped(path)
    dataset[0]
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    shutil.copyfile(other, path)
    os.utime(path, ns=times)
    with pytest.raises(hr.DataError, match=f"a{extension}: .*rewritten while it was open"):
        dataset[150]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_touching_linking_or_appending_changes_no_row(tmp_path, unmapped, extension):
    path = write_version(tmp_path / "data", extension, 0)
    dataset = unmapped(path)
    expected = rows(dataset)
    os.utime(path, (1, 1))
    path.chmod(0o600)
    os.link(path, tmp_path / "link")
    with path.open("ab") as file:
        file.write(b"more")
    assert rows(dataset) == expected


def test_a_replacement_with_the_same_ends_and_inode_number_never_gives_its_rows(tmp_path, unmapped):
    def replace(middle):
        np.save(tmp_path / "new.npy", np.pad([middle], 5000))
        (tmp_path / "new.npy").rename(tmp_path / "a.npy")

    replace(0)
    dataset = unmapped(tmp_path / "a.npy")
    time.sleep(0.02)  # a file's times move in ticks
    for middle in range(1, 5):  # ext4 uses two inodes in turn
        replace(middle)
        with contextlib.suppress(hr.DataError):
            assert dataset[5000]["array"] == 0
