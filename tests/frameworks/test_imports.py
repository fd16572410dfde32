"""Our copies of zstd, zlib and snappy do not clash with those of other libraries."""

import pytest

from support import run_python

# Each library uses its own compression.
USES = {
    "tensorflow": """
for codec in ("GZIP", "ZLIB"):
    with tensorflow.io.TFRecordWriter(str(folder / codec), codec) as writer:
        writer.write(text)
    assert next(iter(tensorflow.data.TFRecordDataset(str(folder / codec), codec))) == text
""",
    "torch": "torch.save(torch.ones(9), folder / 't'); assert torch.load(folder / 't').sum() == 9",
    "pyarrow": """
for codec in ("zstd", "snappy", "gzip"):
    assert pyarrow.decompress(pyarrow.compress(text, codec), len(text), codec) == text
""",
}
OURS = """
for compression in ("gzip", "zlib", "snappy"):
    with headrace.RecordWriter(folder / compression, compression=compression) as writer:
        writer.write(text)
    assert list(headrace.records(folder / compression)) == [text]
assert headrace.compress(list(text), "zstd").decompress().tolist() == list(text)
"""


@pytest.mark.parametrize("order", ["headrace, {}", "{}, headrace"])
@pytest.mark.parametrize("library", USES)
def test_the_two_share_a_process_in_either_order(tmp_path, library, order):
    start = f"""
import pathlib, sys, {order.format(library)}
folder, text = pathlib.Path(sys.argv[1]), b"a phrase that repeats" * 500
"""
    code = "\n".join([start, USES[library], OURS, USES[library], "print('done')"])
    assert run_python(code, tmp_path) == "done\n"
