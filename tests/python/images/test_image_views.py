"""Dataset.images as a view: its crops, types, sources and epochs."""

import pickle

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from pillow_reference import assert_close, box_crop, center_crop, dataset_of, encoded, picture
from support import rows

RANDOM = {"crop": "random", "flip": True, "box_column": "box"}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.fixture
def dataset(tmp_path):
    return dataset_of(tmp_path, [encoded(picture(30 + i, 50 - i, i)) for i in range(24)])


def whole(dataset):
    return dataset.take(range(len(dataset)))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "nearest"])
def test_any_sizes_give_pillows_pixels(tmp_path, interpolation):
    random = np.random.default_rng(0)
    sizes = [(1, 1), (1, 70), (70, 1), (2, 3), (700, 500), *random.integers(1, 90, (12, 2))]
    images = [Image.fromarray(picture(*size)) for size in sizes]
    dataset = dataset_of(tmp_path, map(encoded, images))
    most = 0 if interpolation == "nearest" else 2
    for _ in range(12):
        height, width, resize = random.integers(1, 60, 3).tolist()
        for size, to in [(height, None), ((height, width), None), ((height, width), resize)]:
            view = dataset.images("image", size, resize=to, interpolation=interpolation)
            for ours, image in zip(whole(view)["image"], images, strict=True):
                assert_close(ours, center_crop(image, size, to, interpolation), most, 1)
        for crop in ("random", None):
            options = {**RANDOM, "crop": crop, "interpolation": interpolation}
            view = dataset.images("image", (height, width), **options)
            for row, image in zip(view, images, strict=True):
                expected = box_crop(image, row["box"], (height, width), interpolation)
                assert_close(row["image"], expected, most, 1)


def test_the_draws_never_change(dataset):
    boxes = whole(dataset.images("image", 8, seed=5, **RANDOM).at_epoch(2))["box"]
    assert boxes[:3].tolist() == [[3, 8, 18, 14, 0], [3, 4, 24, 27, 0], [8, 7, 24, 22, 1]]


def test_a_center_crops_box_is_in_the_sources_pixels(tmp_path):
    dataset = dataset_of(tmp_path, [encoded(picture(64, 128))])
    assert dataset.images("image", 16, resize=32, box_column="b")[0]["b"].tolist() == [
        16,
        48,
        32,
        32,
        0,
    ]


def test_a_crop_depends_only_on_the_seed_the_epoch_and_the_row(tmp_path, dataset):
    def boxes(threads=None, size=8, seed=0, epoch=1, world_size=1, batch_size=24, **options):
        view = hr.open(tmp_path / "0.hrp", threads=threads).images(
            "image", size, seed=seed, **RANDOM
        )
        found = np.zeros((24, 5), int)
        for rank in range(world_size):
            place = {"rank": rank, "world_size": world_size}
            loader = view.batches(batch_size, epoch=epoch, seed=world_size, **place, **options)
            for batch in pickle.loads(pickle.dumps(loader)):
                found[batch.indices] = batch["box"]
        return found

    expected = boxes()
    assert (boxes(7, 16, world_size=3, batch_size=2, shuffle=True) == expected).all()
    assert (boxes(1, world_size=2, batch_size=5, shuffle="blocks") == expected).all()
    for other in (boxes(epoch=0), boxes(epoch=2), boxes(seed=1)):
        assert (other != expected).any(axis=1).all()
    assert 4 < expected[:, 4].sum() < 20

    view = dataset.images("image", 8, **RANDOM)
    assert (whole(view)["box"] == boxes(epoch=0)).all()
    assert (view.at_epoch(1)[5:].batches(30, epoch=9)[0]["box"] == expected[5:]).all()
    assert [row for piece in view.at_epoch(1).splits(5) for row in rows(piece)] == rows(
        pickle.loads(pickle.dumps(view.at_epoch(1)))
    )


def test_a_job_resumes_with_the_same_crops_at_another_resolution(dataset):
    first = dataset.images("image", 8, **RANDOM).batches(5, shuffle=True, epoch=3)
    batches = iter(first)
    next(batches)
    second = dataset.images("image", 16, **RANDOM).batches(5, shuffle=True)
    second.load_state_dict(first.state_dict())
    assert [batch["box"].tolist() for batch in second] == [b["box"].tolist() for b in batches]


@pytest.mark.parametrize("read", [lambda view: view.cache("ram"), lambda v: v.__getitems__([0])])
def test_what_reads_only_epoch_0_of_random_crops_warns_once(dataset, read):
    view = dataset.images("image", 8, flip=True)[2:]
    with pytest.warns(UserWarning, match=r"headrace\.torch\.Loader.*at_epoch"):
        read(view)
    for quiet in (view, view.at_epoch(0), dataset.images("image", 8)):
        read(quiet)


@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize("mode", ["rgb", "gray"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
def test_floats_are_the_normalized_bytes_to_the_bit(dataset, dtype, mode, layout):
    expected = whole(dataset.images("image", (9, 37), mode=mode))["image"]
    assert expected.shape == (24, 9, 37, 3 if mode == "rgb" else 1)
    options = {"dtype": dtype, "mode": mode, "layout": layout}
    if dtype != "uint8":
        options["mean"], options["std"] = (MEAN, STD) if mode == "rgb" else (0.5, [0.25])
        mean, std = np.float32(options["mean"]), np.float32(options["std"])
        expected = (expected / np.float32(255) - mean) / std
    if dtype == "bfloat16":
        bits = expected.view(np.uint32)
        expected = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
    elif dtype == "float16":
        expected = expected.astype(np.float16)
    ours = whole(dataset.images("image", (9, 37), **options))["image"]
    assert ours.dtype == expected.dtype
    assert np.array_equal(ours, expected.transpose(0, 3, 1, 2) if layout == "chw" else expected)


@pytest.mark.parametrize("size", [None, (20, 30)])
def test_decoded_pixels_are_a_source_too(tmp_path, dataset, size):
    cached = dataset.images("image", size).cache(tmp_path / "pixels.hrp")
    assert cached.schema["image"].shape == (*(size or (None, None)), 3)
    for source, row in zip(cached, cached.images("image", 12, **RANDOM), strict=True):
        image = Image.fromarray(np.stack(source["image"]))
        assert_close(row["image"], box_crop(image, row["box"], (12, 12)))
    if size is None:
        assert rows(cached.images("image", 12, **RANDOM)) == rows(
            dataset.images("image", 12, **RANDOM)
        )
        planes = dataset.images("image", layout="chw").take([3])["image"].tolist()[0]
        assert planes == picture(33, 47, 3).transpose(2, 0, 1).tolist()


@pytest.mark.parametrize("channels", [(), (1,), (4,)])
def test_gray_pixels_are_spread_and_alpha_is_dropped(tmp_path, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 7, *channels), np.uint8)
    ours = dataset_of(tmp_path, [pixels]).images("image", (6, 7))[0]["image"]
    assert np.array_equal(ours, np.broadcast_to(pixels.reshape(6, 7, -1)[..., :3], (6, 7, 3)))


@pytest.mark.parametrize("as_files", [True, False])
def test_the_frames_of_a_row_share_one_crop_and_flip(tmp_path, as_files):
    clips = [[picture(20, 30, 9 * row + i) for i in range(row % 3)] for row in range(8)]
    sources = [list(map(encoded, clip)) for clip in clips] if as_files else clips[1::3]
    view = dataset_of(tmp_path, sources if as_files else map(np.stack, sources))
    for clip, row in zip(
        clips if as_files else sources, view.images("image", 8, **RANDOM), strict=True
    ):
        assert row["image"].shape == (len(clip), 8, 8, 3)
        for frame, ours in zip(clip, row["image"], strict=True):
            assert_close(ours, box_crop(Image.fromarray(frame), row["box"], (8, 8)))


def test_missing_and_damaged_images_are_missing_rows(tmp_path):
    good, other = encoded(picture(9, 9)), encoded(picture(9, 8))
    dataset = dataset_of(tmp_path, [[good], None, [good, b"text"], [good, other], [good, good]])
    batch = whole(dataset.images("image", 4, on_damage="missing", box_column="box"))
    assert batch["image"].lengths.tolist() == [1, 0, 0, 0, 2]
    assert batch["image"].valid.tolist() == batch["box"].valid.tolist() == [1, 0, 0, 0, 1]
    assert (batch["image"].values == batch["image"].values[0]).all()
    assert batch["id"].tolist() == [0, 1, 2, 3, 4]
    strict = dataset.images("image", 4)
    assert strict[1]["image"] is None
    with pytest.raises(hr.DataError, match="frame 1 is 8 x 9 pixels, but the first is 9 x 9"):
        strict[3]
    # Columns that only pass through decode no image.
    assert len(rows(hr.open(hr.convert(strict, tmp_path / "ids.hrp", columns=["id"])))) == 5


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"column": "id"}, 'column "id" is int64'),
        ({"column": "imgae"}, 'did you mean "image"'),
        ({"size": (1, 2, 3)}, r"a number or \(height, width\)"),
        ({"size": 0}, "size must be at least 1"),
        ({"size": 10**6}, "each side of size"),
        ({"size": None, "crop": "random"}, "a random crop needs a size"),
        ({"crop": "centre"}, 'crop must be "center", "random" or None'),
        ({"crop": "random", "resize": 256}, 'resize is an option of crop="center"'),
        ({"scale": (0.5, 1)}, 'options of crop="random"'),
        ({"crop": "random", "ratio": (2, 1)}, "the lower first"),
        ({"crop": "random", "scale": 0.5}, "scale must be 2 numbers"),
        ({"dtype": "int8"}, "not int8"),
        ({"mean": MEAN}, "mean needs a float dtype"),
        ({"dtype": "float32", "mean": (123.7, 116.3, 103.5)}, "mean is of pixel / 255"),
        ({"dtype": "float32", "std": 0}, "cannot be 0"),
        ({"dtype": "float32", "mode": "gray", "std": STD}, "std has 3 values"),
        ({"box_column": "id"}, "box_column must be a new name"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(dataset, options, problem):
    with pytest.raises((ValueError, TypeError, KeyError), match=problem):
        dataset.images(**{"column": "image", "size": 8, **options})
