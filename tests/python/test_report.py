"""`headrace report`, and a data set's short form for notebooks."""

import base64
import gzip
import io
import re
import struct
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from support import cli, corpus, for_corpus_entries, reads_during, write

TAGS = """a b body code div figcaption figure h1 h2 h3 html i img meta p section span style table td
    th title tr"""
ATTRIBUTES = "alt charset class colspan content href http-equiv id lang name src style title"


class Page(HTMLParser):
    """Checks that a page has our markup alone and fetches nothing, and takes it apart."""

    def __init__(self, html):
        super().__init__()
        self.html, self.pieces, self.images = html, [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag in TAGS.split()
        assert set(attributes) <= set(ATTRIBUTES.split())
        assert attributes.get("href", "#").startswith("#")
        assert re.fullmatch(r"(height|width):\d+%", attributes.get("style", "width:0%"))
        if tag == "img":
            kind, data = re.fullmatch(r"data:(.*);base64,(.*)", attributes["src"]).groups()
            self.images.append(Image.open(io.BytesIO(base64.b64decode(data, validate=True))))
            assert self.images[-1].get_format_mimetype() == kind

    def handle_data(self, data):
        if self.lasttag == "style":
            assert "url(" not in data
        else:
            self.pieces.append(data)

    def card(self, field):
        return Page(re.search(f"<section class=card id=column-{field}>.*", self.html)[0])

    def histograms(self):
        """The count in each bin that has any."""
        return [
            {
                name: int(count.replace(",", ""))
                for name, count in re.findall(r'title="(.*?): ([\d,]+)"', bars)
                if count != "0"
            }
            for bars in re.findall("<div class=bars>(.*?)</div>", self.html)
        ]


@pytest.fixture
def report(tmp_path):
    def run(source, *flags, **options):
        if isinstance(source, list):
            (source,) = hr.convert(source, tmp_path / "a.hrp", **options)
        result = cli("report", source, "-o", tmp_path / "a.html", *flags)
        assert result.returncode == 0, result.stderr
        return Page((tmp_path / "a.html").read_text())

    return run


def encoded(pixels, kind, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_the_figures_are_those_of_the_data(report, tmp_path):
    rows = [
        {"ids": [7] * (i % 3), "kind": "ab"[i % 4 == 0], "score": i / 100 if i % 5 else None}
        for i in range(1000)
    ]
    page = report(write(tmp_path / "a.tfrecord", rows))
    assert "Rows 1,000 Columns 3" in page.text
    assert "ids int64[*] 0 to 2 mean 1.0 999 B" in page.text
    assert "score float32? 20.0% 1 3.2 kB" in page.text
    assert "from all 1,000 rows" in page.text
    assert page.card(0).histograms() == [{"0": 334, "1": 333, "2": 333}]
    assert "always 7" in page.card(0).text
    assert '2 distinct "a" 75.0% "b" 25.0%' in page.card(1).text
    assert page.card(2).histograms() == [
        {f"{i / 2:g} to under {i / 2 + 0.5:g}": 40 for i in range(20)}
    ]
    shown = re.findall(r'(\d+) (\[.*?\]) "(.)" (\S+)', page.text)
    assert [int(number) // 100 for number, *_ in shown] == list(range(10))
    for number, *cells in shown:
        ids, kind, score = rows[int(number)].values()
        assert cells == [str(ids), kind, str(score or "missing")]


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int64", [-(2**63), 0, 2**63 - 1]),
        ("int64", [2**63 - 2, 2**63 - 1]),
        ("int64", [0] * 99 + [10**18]),
        ("float32", [-3.4e38, 1e-45, 3.4e38]),
        ("float32", [0, 1e-45]),
        ("float32", [1e30, 1.0000001e30]),
        ("float32", [np.nan, np.inf, 1, 2]),
    ],
)
def test_every_finite_value_is_in_one_bin_however_extreme(report, dtype, values):
    card = report([{"x": np.array(values, dtype)}]).card(0)
    (bins,) = card.histograms()
    assert sum(bins.values()) == np.isfinite(np.array(values, float)).sum()
    assert len(bins) == len({value for value in values if np.isfinite(float(value))})
    if dtype == "int64":
        assert card.text.endswith(f"{min(values)} {max(values)}")
    assert ("NaN or infinite 50.0%" in card.text) == (np.inf in values)


def test_a_sample_is_fair_to_sorted_rows_and_the_page_says_that_it_is_one(report, tmp_path):
    parts = (write(tmp_path / str(i), [{"label": i}] * 1000).read_bytes() * 30 for i in range(10))
    (tmp_path / "sorted").write_bytes(b"".join(parts))
    page = report(tmp_path / "sorted")
    assert "from a sample of 100,000 of the 300,000 rows" in page.text
    assert page.histograms() == [pytest.approx({str(i): 10_000 for i in range(10)}, rel=0.03)]


def test_text_from_the_data_is_never_markup(report, tmp_path):
    text = "</title></style><script>x</script>\"' onclick=x &amp;\x1b\u202e"
    rows = [{"image": encoded(noise(8, 8), "PNG"), f"label{text}": text, "raw": b"<u>\xff"}] * 3
    path = write(tmp_path / text.replace("/", ""), rows)
    for page in (report(path), Page(hr.open(path)._repr_html_())):
        assert "label" + text.replace("\x1b\u202e", r"\x1b\u202e") in page.text
        assert not re.search("[\x1b\u202e]", page.html)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP"])
def test_image_files_are_shown_with_their_labels(report, kind):
    colors = {"red": (200, 0, 0), "blue": (0, 0, 200)}
    page = report(
        [
            {"class/label": name, "file": encoded(np.full((20, 30, 3), color, np.uint8), kind)}
            for name, color in colors.items()
        ]
    )
    assert re.search('"red" row 0 .*"blue" row 1', page.text)
    for image, color in zip(page.images, colors.values(), strict=True):
        assert image.size == (30, 20)
        assert image.convert("RGB").getpixel((9, 9)) == pytest.approx(color, abs=6)


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        ((9, 12), lambda array: array),
        ((9, 12, 1), lambda array: array[..., 0]),
        ((9, 12, 3), lambda array: array),
        ((9, 12, 4), lambda array: array),
        ((3, 9, 12), lambda array: array.transpose(1, 2, 0)),
        ((5, 9, 12, 3), lambda array: array[0]),
    ],
)
@pytest.mark.parametrize("ragged", [False, True])
def test_arrays_of_an_images_shape_are_shown_exactly(report, shape, first, ragged):
    arrays = noise(2, *shape)
    feature = hr.Feature("uint8", (None, *shape[1:]) if ragged else shape)
    page = report([{"x": array.ravel()} for array in arrays], schema={"x": feature})
    assert [np.asarray(image).tolist() for image in page.images] == [
        first(a).tolist() for a in arrays
    ]


def test_other_arrays_are_not(report):
    schema = {"a": hr.Feature("uint8", (200, 2)), "b": hr.Feature("int32", (20, 20))}
    assert report([{"a": noise(400), "b": noise(400)}], schema=schema).images == []


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_large_images_become_small(report, tmp_path, kind):
    pixels = noise(1500, 2000, 3) // 4
    pixels[:, 1000:] += 180
    page = report(write(tmp_path / "a", [{"image": encoded(pixels, kind)}] * 4))
    assert len(page.html) < 100_000
    assert [image.size for image in page.images] == [(248, 186)] * 4
    assert "2000 \N{MULTIPLICATION SIGN} 1500" in page.text
    assert np.asarray(page.images[0], int)[90, [20, 220], 0] == pytest.approx([31, 211], abs=12)


def test_an_image_that_cannot_be_shown_says_why(report, tmp_path):
    png, jpeg = (encoded(noise(64, 64), kind) for kind in ("PNG", "JPEG"))
    header = b"IHDR" + struct.pack(">II", 10**5, 10**5) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    files = [png, png[:100], jpeg[:-900], b"<html>", huge, b"GIF89a" + bytes(4 << 20)]
    page = report(write(tmp_path / "a", [{"image": file} for file in files]))
    assert len(page.images) == 1
    assert re.findall("cannot be decoded|not an image|too large to show", page.text) == [
        *["cannot be decoded"] * 2,
        "not an image",
        *["too large to show"] * 2,
    ]


def test_the_page_stays_small_for_thousands_of_columns_and_long_text(report, tmp_path):
    names = [f"{i:04}{'n' * 500}" for i in range(3000)]
    rows = [
        {n: "<" * 2000 * row if i % 50 else [row, i] for i, n in enumerate(names)} for row in (1, 2)
    ]
    path = write(tmp_path / "a", rows)
    page = report(path)
    assert len(page.html) < 2e6
    assert "only the first 2,000 of 3,000 columns" in page.text
    assert "only the first 200 of 3,000 columns" in page.text
    assert len(hr.open(path)._repr_html_()) < 100_000


def test_no_rows_make_a_page_too(report, tmp_path):
    assert "Rows 0" in report(write(tmp_path / "a.tfrecord", [])).text
    assert "0 rows" in hr.open(tmp_path / "a.tfrecord")._repr_html_()


def test_damage_is_an_error_or_is_on_the_page(report, tmp_path):
    path = write(tmp_path / "a", [{"x": 1}] * 3)
    path.write_bytes(path.read_bytes()[:-1])
    assert cli("report", path, "-o", tmp_path / "a.html").returncode == 1
    assert not (tmp_path / "a.html").exists()
    assert "Damage was skipped in 1 place" in report(path, "--on-damage", "skip").text


def test_the_short_form_of_a_view_is_of_its_own_rows(tmp_path):
    dataset = hr.open(write(tmp_path / "a", ({"x": i, "y": i % 2 or None} for i in range(100))))
    text = Page(dataset[10:20]._repr_html_()).text
    assert "10 rows, 2 columns" in text
    assert "x int64 10 to 19 10 y int64? 50.0% 1 1" in text
    assert "a sample of 2,000 of the 1,000,000,000,000 rows" in (
        hr.mix([dataset], [1], length=10**12)._repr_html_()
    )


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_short_form_does_not_index_a_large_set(tmp_path, cache, compress):
    path = write(tmp_path / "a", ({"x": row.tobytes()} for row in noise(1000, 1000)))
    path.write_bytes(compress(path.read_bytes()) * 100)
    dataset, shown = hr.open(path), []
    assert reads_during(lambda: shown.append(dataset._repr_html_()))[0] < 10e6
    assert re.search("not yet indexed.* x bytes .*from the first", Page(shown[0]).text)
    assert not list(cache.iterdir())
    assert len(dataset) == 100_000
    assert "100,000 rows" in dataset._repr_html_()


@for_corpus_entries(lambda entry: entry.get("payload") in ("example", "image_record"))
def test_real_files_make_a_page(report, entry):
    path = corpus(entry["file"])
    assert f"Rows {len(hr.open(path)):,}" in report(path).text


def test_rows_show_every_digit_of_a_float(tmp_path):
    dataset = hr.open(hr.convert([{"t": 1700000000.125}], tmp_path / "a.hrp"))
    assert "1700000000.125" in Page(dataset._repr_html_()).text
