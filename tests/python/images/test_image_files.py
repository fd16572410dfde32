"""Dataset.images on each kind of file, beside Pillow."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import headrace as hr
from headrace.compat import mxnet as mx
from pillow_reference import (
    assert_close,
    box_crop,
    center_crop,
    dataset_of,
    decoded,
    encoded,
    picture,
)
from support import corpus, refusal, write

PIXELS = picture(67, 93)
RGBA = np.dstack([PIXELS, picture(67, 93, 1)[..., 0]])
KINDS = {
    **{f"JPEG {s}": (PIXELS, "JPEG", {"subsampling": s}) for s in ("4:4:4", "4:2:2", "4:2:0")},
    "progressive JPEG": (PIXELS, "JPEG", {"progressive": True}),
    "JPEG with restarts": (PIXELS, "JPEG", {"restart_marker_blocks": 3}),
    "gray JPEG": (PIXELS[..., 0], "JPEG", {}),
    "CMYK JPEG": (Image.frombytes("CMYK", (93, 67), RGBA.tobytes()), "JPEG", {}),
    "PNG": (PIXELS, "PNG", {}),
    "PNG with alpha": (RGBA, "PNG", {}),
    "gray PNG": (PIXELS[..., 0], "PNG", {}),
    "gray PNG with alpha": (RGBA[..., 2:], "PNG", {}),
    "PNG of one bit": (PIXELS[..., 0] > 128, "PNG", {}),
    "palette PNG": (Image.fromarray(PIXELS).quantize(13), "PNG", {"bits": 4, "transparency": 2}),
    "WebP": (PIXELS, "WEBP", {}),
    "lossless WebP with alpha": (RGBA, "WEBP", {"lossless": True}),
}
FILES = {name: encoded(image, kind, **options) for name, (image, kind, options) in KINDS.items()}


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(width, height, depth, color, data, interlace=0):
    header = struct.pack(">IIBBBBB", width, height, depth, color, 0, 0, interlace)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(data)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("folder", ["photos", "odd-images"])
def test_crops_of_real_files_have_pillows_pixels(tmp_path, folder, interpolation):
    files = [path.read_bytes() for path in sorted(corpus(folder).rglob("*.*"))]
    dataset = dataset_of(tmp_path, files)
    centers = dataset.images("image", 224, resize=256, interpolation=interpolation)
    options = {"crop": "random", "flip": True, "box_column": "box", "interpolation": interpolation}
    randoms = dataset.images("image", 224, **options)
    assert len(files) >= 15
    for file, center, random in zip(files, centers, randoms, strict=True):
        image = decoded(file)
        assert_close(center["image"], center_crop(image, 224, 256, interpolation))
        assert_close(random["image"], box_crop(image, random["box"], (224, 224), interpolation))


@pytest.mark.parametrize("mode", ["rgb", "gray"])
@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_and_any_part_of_it_decodes_as_in_pillow(tmp_path, name, mode):
    dataset = dataset_of(tmp_path, [FILES[name]] * 40)
    image = decoded(FILES[name], {"rgb": "RGB", "gray": "L"}[mode])
    assert_close(np.stack(dataset.images("image", mode=mode)[0]["image"]), image, 0)
    options = {"crop": "random", "scale": (0.001, 1), "box_column": "box", "mode": mode}
    for row in dataset.images("image", 100, interpolation="nearest", **options):
        assert_close(row["image"], box_crop(image, row["box"], (100, 100), "nearest"), 0)


def test_sixteen_bits_are_scaled_and_interlaced_rows_put_in_order(tmp_path):
    gray = png(4, 1, 16, 0, b"\0" + struct.pack(">4H", 0, 257 * 7, 40_000, 65_535))
    color = png(1, 1, 16, 2, b"\0" + struct.pack(">3H", 0x01FF, 0x8000, 0xFFFF))
    interlaced = png(2, 2, 8, 0, b"\0\1\0\2\0\3\4", interlace=1)
    found = dataset_of(tmp_path, [gray, color, interlaced]).images("image").take([0, 1, 2])
    gray_rows, color_rows, interlaced_rows = map(np.array, found["image"].tolist())
    assert gray_rows[0, :, 0].tolist() == [0, 7, 156, 255]
    assert color_rows.tolist() == np.asarray(decoded(color)).tolist() == [[[1, 128, 255]]]
    assert interlaced_rows[..., 0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orient_turns_the_image_before_it_is_cropped(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = encoded(PIXELS, kind, exif=exif)
    dataset, upright = dataset_of(tmp_path, [file] * 5), ImageOps.exif_transpose(decoded(file))
    assert_close(dataset.images("image", 40)[0]["image"], center_crop(decoded(file), 40))
    for row in dataset.images("image", (30, 40), crop="random", orient=True, box_column="box"):
        assert_close(row["image"], box_crop(upright, row["box"], (30, 40)))


def test_a_png_may_be_very_wide_and_have_its_exif_after_its_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    late = FILES["PNG"][:-12] + chunk(b"eXIf", exif.tobytes()[6:]) + FILES["PNG"][-12:]
    wide = png(1_000_001, 1, 8, 0, b"\0" + b"\7" * 1_000_001)
    dataset = dataset_of(tmp_path, [late, wide]).images("image", (93, 67), crop=None, orient=True)
    assert_close(dataset[0]["image"], np.rot90(PIXELS, -1), 0)
    assert (dataset[1]["image"] == 7).all()


def test_a_draft_is_near_the_exact_pixels_and_never_scales_up(tmp_path):
    large = Image.fromarray(picture(40, 60)).resize((1803, 1205), Image.Resampling.BICUBIC)
    dataset = dataset_of(tmp_path, [encoded(large, "JPEG")] * 8 + [FILES["JPEG 4:4:4"]])
    for options in ({"resize": 70}, {"crop": "random", "flip": True}):
        exact, draft = (
            dataset.images("image", 64, draft=draft, **options).take(range(9))["image"]
            for draft in (False, True)
        )
        assert_close(draft[:8], exact[:8], 16, 1)
        assert (draft[:8] != exact[:8]).any()
        assert (draft[8] == exact[8]).all()


@pytest.mark.parametrize("name", ["JPEG 4:2:0", "progressive JPEG", "PNG", "WebP"])
def test_a_file_cut_anywhere_is_an_error_whatever_the_crop(tmp_path, name):
    file = FILES[name]
    end = len(file) - (20 if name == "PNG" else 0)  # a PNG's last bytes hold no pixels
    cuts = [file[:size] for size in [*range(0, end, 7), end - 1]]
    options = {"crop": "random", "scale": (0.01, 0.02), "on_damage": "missing"}
    batch = dataset_of(tmp_path, [*cuts, file]).images("image", 4, **options).batches(10**5)[0]
    assert batch["image"].valid.tolist() == [False] * len(cuts) + [True]
    assert not batch["image"].values[:-1].any()


def test_harmless_faults_are_passed_over_and_lost_pixels_are_not(tmp_path):
    jpeg = FILES["JPEG 4:4:4"]
    tables = jpeg.index(b"\xff\xdb")
    harmless = [jpeg + b"more" * 99, jpeg[:tables] + b"junk" + jpeg[tables:]]
    harmless += [jpeg[:-2] + b"\0\0\0" + jpeg[-2:], FILES["PNG"] + b"more", FILES["WebP"] + b"more"]
    dataset = dataset_of(tmp_path, [*harmless, jpeg[: len(jpeg) // 2] + jpeg[-2:]]).images("image")
    for number, file in enumerate(harmless):
        assert_close(np.stack(dataset[number]["image"]), decoded(file), 0)
    with pytest.raises(hr.DataError, match="premature end of data"):
        dataset[-1]


@pytest.mark.parametrize("name", ["a.tfrecord", "a.hrp", "folder"])
def test_an_error_names_the_file_and_the_row(tmp_path, name):
    files = [FILES["PNG"], FILES["PNG"], FILES["JPEG 4:4:4"][:900]]
    path = tmp_path / name
    if name == "folder":
        (path / "a").mkdir(parents=True)
        for number, file in enumerate(files):
            (path / f"a/{number}.jpg").write_bytes(file)
    else:
        hr.convert([{"image": file} for file in files], path)
    dataset = hr.mix([hr.open(path)[1:]], [1]).images("image", 8)
    with pytest.raises(hr.DataError, match=r'row 1, column "image": .* cut short') as error:
        list(dataset.batches(2))
    where = (str(path / "a/2.jpg"), None) if name == "folder" else (str(path), 2)
    assert (error.value.path, error.value.record) == where


@pytest.mark.parametrize("kind", ["GIF", "BMP", "TIFF", "PPM", "AVIF"])
def test_another_format_is_named(tmp_path, kind):
    with pytest.raises(hr.DataError, match=f"found an image in {kind}, which headrace does not"):
        dataset_of(tmp_path, [encoded(PIXELS, kind)]).images("image", 8)[0]


def test_an_image_over_the_limits_is_refused_before_memory_is_taken(tmp_path):
    jpeg = FILES["progressive JPEG"]
    frame = jpeg.index(b"\xff\xc2") + 5
    for problem, file in [
        ("over the limit of 268435456", png(20_000, 20_000, 8, 0, b"")),
        ("over the limit of 268435456", jpeg[:frame] + b"\xf0\0\xf0\0" + jpeg[frame + 4 :]),
        ("HEADRACE_EXPANSION_LIMIT_MB", png(16_000, 16_000, 8, 0, b"")),
    ]:
        path = write(tmp_path / "a", [{"image": file}])
        assert problem in refusal('hr.open(path).images("image", 8)[0]', path)
    flat = encoded(np.zeros((8, 8), np.uint8), "JPEG", progressive=True)
    scan = flat.rindex(b"\xff\xda")
    with pytest.raises(hr.DataError, match="over 500 scans"):
        dataset_of(tmp_path, [flat[:-2] + flat[scan:-2] * 500 + flat[-2:]]).images("image", 8)[0]


def test_unpack_img_gives_blue_green_and_red_as_opencv_does():
    def unpacked(name, *flag):
        header, pixels = mx.unpack_img(mx.pack((0, 3, 7, 0), FILES[name]), *flag)
        assert (header.label, header.id, pixels.flags.c_contiguous) == (3, 7, True)
        return pixels.tolist()

    gray = PIXELS[..., 0]
    assert unpacked("PNG") == unpacked("PNG with alpha", 1) == PIXELS[..., ::-1].tolist()
    assert unpacked("gray PNG") == gray.tolist()
    assert unpacked("gray PNG", 1) == np.dstack([gray] * 3).tolist()
    assert unpacked("PNG", 0) == np.asarray(decoded(FILES["PNG"], "L")).tolist()
