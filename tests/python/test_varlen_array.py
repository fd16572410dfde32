"""VarLenArray, in RAM and in a file."""

import errno
import multiprocessing
import os
import pickle
import struct
import subprocess
import sys
import time

import numpy as np
import pytest

import headrace as hr
from support import run_python

NUMBERS = ["bool", "float16", "float32", "float64"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.hrv"


@pytest.fixture(params=["ram", "file"])
def memory(request, path):
    return "ram" if request.param == "ram" else path


def lists(array):
    return [row.tolist() for row in array]


@pytest.mark.parametrize("dtype", NUMBERS)
def test_rows_come_back_bit_for_bit_with_their_offsets(dtype, memory):
    random = np.random.default_rng(0)
    size = np.dtype(dtype).itemsize
    lengths = [0, 1, 0, 300_000, *random.integers(0, 200, 1000)]
    rows = [np.frombuffer(random.bytes(n * size), dtype) for n in lengths]
    array = hr.VarLenArray(dtype, memory=memory)
    assert [array.append(row) for row in rows] == list(range(len(rows)))
    for each in (array, pickle.loads(pickle.dumps(array))):
        assert each.dtype == dtype
        assert [row.tobytes() for row in each] == [row.tobytes() for row in rows]
        assert all(row.dtype == dtype and row.flags.aligned for row in each)
        assert [each.offset(i) for i in range(len(rows) + 1)] == [0, *np.cumsum(lengths)]


def test_bytes_are_kept_exactly(memory):
    array = hr.VarLenArray(bytes, memory=memory)
    for row in (b"a\0", b"", bytearray(b"\0\0"), memoryview(b"abcd")[::2]):
        array.append(row)
    assert list(array) == list(pickle.loads(pickle.dumps(array))) == [b"a\0", b"", b"\0\0", b"ac"]
    with pytest.raises(TypeError, match="expected bytes, got str"):
        array.append("text")


def test_values_are_cast_only_if_none_changes():
    array = hr.VarLenArray("float32")
    for row in ([0.1, 2], np.array([3, 4], ">i2"), np.arange(4.0)[::2], range(2), []):
        array.append(row)
    for row in (np.array([0.1]), [2**24 + 1], [1e300]):
        with pytest.raises(hr.DataError, match="float32 cannot hold"):
            array.append(row)
    for row in (1.0, np.zeros((2, 2)), [[1]], b"abcd", ["a"], None, np.ma.masked_all(2)):
        with pytest.raises(TypeError):
            array.append(row)
    assert lists(array) == [[np.float32(0.1), 2], [3, 4], [0, 2], [0, 1], []]

    halves = hr.VarLenArray("bfloat16")
    halves.append([1.0, -2.0])
    halves.append(halves[0])
    assert lists(pickle.loads(pickle.dumps(halves))) == [[0x3F80, 0xC000]] * 2


def test_an_integer_among_floats_must_fit_the_arrays_own_dtype():
    wide = hr.VarLenArray("float64")
    wide.append([0.1, 2**24 + 1])
    assert lists(wide) == [[0.1, 2**24 + 1]]
    with pytest.raises(hr.DataError, match="float16 cannot hold the int64 value 2049"):
        hr.VarLenArray("float16").append([2049, 0.1])


def test_setting_takes_the_next_row_or_one_of_equal_length(memory):
    array = hr.VarLenArray("int16", memory=memory)
    array[0], array[1] = [1, 2], [3]
    view = array[0]
    array[-2] = [4, 5]
    with pytest.raises(ValueError, match="row 0 has 2 values, so it cannot be set to 3"):
        array[0] = [1, 2, 3]
    with pytest.raises(IndexError, match="row 3 is out of range for 2 rows"):
        array[3] = [1]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 9
    assert (lists(array), view.tolist()) == ([[4, 5], [3]], [4, 5])


def test_views_stay_valid_after_growth_and_close(memory):
    array = hr.VarLenArray("int64", memory=memory, rows=1, capacity_bytes=8)
    array.append([7])
    view = array[0]
    for _ in range(50):
        array.append(np.arange(10_000))
    assert np.shares_memory(view, array[0])
    array.close()
    array.close()
    for use in (lambda: array[0], lambda: array.append([1]), lambda: array.offset(0), array.flush):
        with pytest.raises(ValueError, match="the array is closed"):
            use()
    assert array.closed
    assert view.tolist() == [7]


def test_the_memory_goes_with_the_last_view(path):
    def is_mapped():
        with open("/proc/self/maps") as maps:
            return str(path) in maps.read()

    with hr.VarLenArray("bytes", memory=path) as array:
        view = array[array.append(b"a")]
    hr.VarLenArray.open(path, writable=True).close()  # a view does not keep the lock
    assert is_mapped()
    del view
    assert not is_mapped()


def test_reserved_room_is_on_the_disk_and_is_enough(path):
    hr.VarLenArray("int32", memory=path, rows=10_000, capacity_bytes=400_000).close()
    reserved = path.stat()
    assert reserved.st_blocks * 512 >= reserved.st_size > 400_000
    with hr.VarLenArray.open(path, writable=True) as array:
        for _ in range(10_000):
            array.append(range(10))
    assert path.stat().st_size == reserved.st_size


def test_offsets_pass_32_bits():
    array = hr.VarLenArray("uint8")
    array.append(np.zeros(2**31, np.uint8))
    array.append([5])
    assert (array.offset(2), array[1].tolist()) == (2**31 + 1, [5])


def test_wrong_arguments_are_refused_and_harm_no_file(path):
    for dtype, options, message in [
        ("string", {"memory": path}, "numbers or bytes"),
        ("int8", {"memory": "pmem"}, '"ram" or a path'),
        ("int8", {"memory": path, "rows": 2**63}, "fewer than"),
    ]:
        with pytest.raises(ValueError, match=message):
            hr.VarLenArray(dtype, **options)
    with pytest.raises(MemoryError):
        hr.VarLenArray("int8", capacity_bytes=2**55)
    assert not path.exists()
    path.write_text("a file that the user needs")
    with pytest.raises(FileExistsError):
        hr.VarLenArray("int8", memory=path)
    with pytest.raises(hr.DataError, match="not the file of a VarLenArray"):
        hr.VarLenArray.open(path, writable=True)
    assert path.read_text() == "a file that the user needs"


def test_a_file_has_one_writer_and_readers_see_its_last_flush(path):
    writer = hr.VarLenArray("int8", memory=path)
    assert len(hr.VarLenArray.open(path)) == 0
    writer.append([1])
    writer.flush()
    writer.append([2])
    reader = hr.VarLenArray.open(path)
    assert lists(reader) == [[1]]
    with pytest.raises(ValueError, match="read-only"):
        reader.append([3])
    with pytest.raises(OSError, match="busy"):
        hr.VarLenArray.open(path, writable=True)
    del writer  # which closes it
    assert lists(hr.VarLenArray.open(path)) == [[1], [2]]


def read_and_try_to_write(array):
    assert lists(array) == [[i] * 50 for i in range(1000)]
    with pytest.raises(ValueError, match="read-only"):
        array.append([1])
    array.close()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_read_their_parents_file_and_leave_it_the_writer(method, path):
    array = hr.VarLenArray("int32", memory=path)
    for i in range(1000):
        array.append([i] * 50)
    context = multiprocessing.get_context(method)
    children = [context.Process(target=read_and_try_to_write, args=[array]) for _ in range(3)]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0, 0, 0]
    with pytest.raises(OSError, match="busy"):
        hr.VarLenArray.open(path, writable=True)
    assert array.append([1]) == 1000


# Row 0 is large and is overwritten all the time; each other row i is np.arange(i % 900) + i.
WRITER = """
import itertools, sys
import numpy as np, headrace as hr
array = hr.VarLenArray.open(sys.argv[1], writable=True)
versions = [np.full(len(array[0]), n) for n in range(3)]
for turn in itertools.count():
    for _ in range(20):
        array.append(np.arange(len(array) % 900) + len(array))
    array[0] = versions[turn % 3]
    if turn % 10 == 0:
        array.flush()
        print(len(array), flush=True)
"""


def test_a_kill_loses_no_flushed_row_and_tears_none(path):
    with hr.VarLenArray("int64", memory=path) as array:
        array.append(np.zeros(500_000, np.int64))
    for delay in np.linspace(0, 0.02, 8):
        command = [sys.executable, "-c", WRITER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            first = writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
            flushed = int([first, *writer.stdout][-1])
        array = hr.VarLenArray.open(path)
        assert len(array) >= flushed
        assert array[0].min() == array[0].max()
        assert all(np.array_equal(array[i], np.arange(i % 900) + i) for i in range(1, len(array)))


def test_a_half_overwritten_row_is_read_from_its_spare_and_then_mended(path):
    with hr.VarLenArray("bytes", memory=path) as array:
        array.append(b"old old")
        array.flush()
        before = path.read_bytes()
        array[0] = b"new new"
    data = bytearray(path.read_bytes().replace(b"new new", b"new old", 1))
    data[80] = 1
    data[-4:] = before[-4:]
    path.write_bytes(data)
    assert hr.VarLenArray.open(path)[0] == b"new new"
    with hr.VarLenArray.open(path, writable=True) as array:
        array.append(b"over the spare")
    assert list(hr.VarLenArray.open(path)) == [b"new new", b"over the spare"]


def test_a_full_disk_is_an_error_after_which_the_array_goes_on(path):
    code = """
import errno, os, resource, sys
import numpy as np, pytest, headrace as hr
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
for room in (100, 5000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
    with pytest.raises(OSError):
        hr.VarLenArray("int64", memory=sys.argv[1], rows=10)
    assert not os.path.exists(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, most))
array = hr.VarLenArray("int64", memory=sys.argv[1])
with pytest.raises(OSError) as caught:
    while True:
        array.append(np.full(100, len(array)))
print(caught.value.errno, len(array))
array.flush()
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
array.append(np.full(100, len(array)))
array.close()
"""
    number, count = map(int, run_python(code, path).split())
    assert number == errno.EFBIG
    assert count > 900
    assert lists(hr.VarLenArray.open(path)) == [[i] * 100 for i in range(count + 1)]


def test_a_damaged_row_is_named_and_can_be_set_again(path):
    with hr.VarLenArray("bytes", memory=path) as array:
        array[0], array[1] = b"good", b"row"
    path.write_bytes(path.read_bytes().replace(b"row", b"raw"))
    array = hr.VarLenArray.open(path, writable=True)
    with pytest.raises(hr.DataError, match="the row's CRC is") as caught:
        array[1]
    assert (caught.value.path, caught.value.record, caught.value.offset) == (str(path), 1, 4164)
    array[1] = b"row"
    assert list(array) == [b"good", b"row"]


def crc(data, start=0):
    state = start ^ 0xFFFFFFFF
    for byte in data:
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ 0x82F63B78 * (state & 1)
    return state ^ 0xFFFFFFFF


def sealed(data, number=0):
    return data + struct.pack("<I", crc(data, number + 1))


def test_the_file_is_as_documented(path):
    def count(value):
        return struct.pack("<Q", value | crc(struct.pack("<Q", value)) % 2**24 << 40)

    def entry(row, end, values):
        return sealed(struct.pack("<Q", end), row) + struct.pack("<I", crc(values, row + 1))

    def file(version):
        header = sealed(b"\x89HRV\r\n\x1a\n" + struct.pack("<II", version, 4)).ljust(64, b"\0")
        front = sealed(struct.pack("<QQQ", 65536, 0, 0)).ljust(64, b"\0") + b"\1\0\2\0\3\0"
        back = entry(1, 6, b"\3\0") + entry(0, 4, b"\1\0\2\0")
        return (header + count(1) + count(2)).ljust(4096, b"\0") + front.ljust(65504, b"\0") + back

    with hr.VarLenArray("int16", memory=os.fsencode(path)) as array:
        array[0], array[1] = [1, 2], [3]
    assert path.read_bytes() == file(version=1)
    path.write_bytes(file(version=2))
    with pytest.raises(hr.DataError, match="has version 2"):
        hr.VarLenArray.open(path)
