"""What Pillow and torchvision's rules make of an image, in plain Python."""

import io

import numpy as np
from PIL import Image

import headrace as hr

FILTERS = {name: Image.Resampling[name.upper()] for name in ("bilinear", "bicubic", "nearest")}


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file, kind, **options)
    return file.getvalue()


def decoded(file, mode="RGB"):
    return Image.open(io.BytesIO(file)).convert(mode)


def picture(height, width, seed=0):
    """Smooth colors with sharp edges, so that a shift of one pixel shows."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(
        random.integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8)
    )
    pixels = np.array(coarse.resize((width, height), Image.Resampling.BICUBIC))
    pixels[random.random((height, width)) < 0.05] = 255
    return pixels


def dataset_of(folder, images, **options):
    rows = [{"id": number, "image": image} for number, image in enumerate(images)]
    path = folder / f"{len(list(folder.iterdir()))}.hrp"
    return hr.open(hr.convert(rows, path, **options))


def center_crop(image, size, resize=None, interpolation="bilinear"):
    resize = resize or size
    height, width = (size, size) if isinstance(size, int) else size
    if isinstance(resize, int):
        resize = [int(resize * side / min(image.size)) for side in (image.height, image.width)]
    image = image.resize(tuple(resize[::-1]), FILTERS[interpolation])
    top, left = (
        round((have - want) / 2) if have >= want else -((want - have) // 2)
        for have, want in [(image.height, height), (image.width, width)]
    )
    return np.asarray(image.crop((left, top, left + width, top + height)))


def box_crop(image, box, size, interpolation="bilinear"):
    top, left, height, width, flipped = map(int, box)
    image = image.crop((left, top, left + width, top + height))
    pixels = np.asarray(image.resize(size[::-1], FILTERS[interpolation]))
    return pixels[:, ::-1] if flipped else pixels


def assert_close(ours, theirs, most=2, mean=0.3):
    difference = np.abs(np.asarray(ours, int) - np.reshape(theirs, np.shape(ours)))
    assert np.shape(ours)[:2] == np.shape(theirs)[:2]
    assert difference.max() <= most
    assert difference.mean() <= mean
