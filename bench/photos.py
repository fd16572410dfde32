"""Decoding, cropping and resizing photographs, beside torchvision, DALI and tf.data.

photos   3,000 rows: the corpus's 80 photographs in turn, each with a label.
camera   64 rows: mosaics of those photographs of 4,000 x 3,000 pixels, at quality 90 and 4:2:0.
"""

import ctypes
import io
import itertools
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import headrace as hr
from contest import Job, Result, contest
from goals import Goal, table_of
from measure import Table
from readers import CORES

SIDE, RESIZE = 224, 256
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
JPEG_CROPS = Path(__file__).parents[1] / "build/release/tests/peers/libjpeg_crops.so"


def photographs() -> list[Path]:
    return sorted(Path(os.environ.get("HEADRACE_CORPUS", "/nonexistent")).glob("photos/*/*.jpg"))


def mosaic(first: int) -> bytes:
    from PIL import Image

    whole, file, paths = Image.new("RGB", (4000, 3000)), io.BytesIO(), photographs()
    for tile in range(64):
        photo = Image.open(paths[(first + tile) % len(paths)]).resize((500, 375))
        whole.paste(photo, (tile % 8 * 500, tile // 8 * 375))
    whole.save(file, "JPEG", quality=90)
    return file.getvalue()


def write(path: Path, files: list[bytes], rows: int) -> Path:
    hr.convert(({"image": files[i % len(files)], "label": i} for i in range(rows)), path)
    subprocess.run(
        [sys.executable, "-m", "headrace", "index", "--dali", path], capture_output=True, check=True
    )
    return path


@dataclass
class Pipeline(Job):
    """Shuffled batches of 224 x 224 pixels: random crops and flips, or else center crops."""

    rows: int
    batch_size: int = 64
    center: bool = False
    floats: bool = False  # normalized float32 with the channels first, in place of uint8

    def expected(self) -> int:
        return self.rows

    def count(self, batch: Any) -> int:
        shape = (3, SIDE, SIDE) if self.floats else (SIDE, SIDE, 3)
        assert sorted(batch.shape[1:]) == sorted(shape)
        return batch.shape[0]


@dataclass
class Ours(Pipeline):
    draft: bool = False
    cached: bool = False  # decoded once to 256 x 256 pixels, in a cache

    def source(self) -> hr.Dataset:
        files = hr.open(self.path)
        return (
            files.images("image", RESIZE).cache(self.path.with_suffix(".hrp"))
            if self.cached
            else files
        )

    def make_files(self) -> None:
        len(self.source())

    def start(self) -> None:
        options: dict[str, Any] = (
            {"resize": RESIZE} if self.center else {"crop": "random", "flip": True}
        )
        if self.floats:
            options |= {"dtype": "float32", "mean": MEAN, "std": STD, "layout": "chw"}
        images = self.source().images("image", SIDE, draft=self.draft, **options)
        self.loader = images.batches(self.batch_size, shuffle=True)

    def batches(self) -> Iterable[Any]:
        return (batch["image"] for batch in self.loader)


class Torchvision(Pipeline):
    """`decode_jpeg` and v2 transforms on uint8, with a worker for each core."""

    def start(self) -> None:
        import torch
        from torchvision.io import ImageReadMode, decode_jpeg
        from torchvision.transforms import v2

        steps = [v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()]
        if self.center:
            steps = [v2.Resize(RESIZE), v2.CenterCrop(SIDE)]
        if self.floats:
            steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
        transform, records = v2.Compose(steps), hr.open(self.path, threads=1)

        def collate(numbers: list[int]) -> torch.Tensor:
            # The files are read by headrace, which is quicker than a file for each.
            column = records.take(numbers)["image"]
            files = torch.from_numpy(column.values).split(column.lengths.tolist())
            images = [transform(decode_jpeg(file, ImageReadMode.RGB)) for file in files]
            return torch.utils.data.default_collate(images)

        torch.set_num_threads(1)
        options = {"num_workers": CORES, "persistent_workers": True, "collate_fn": collate}
        order = torch.utils.data.RandomSampler(range(self.rows), num_samples=10**9)
        self.stream = iter(
            torch.utils.data.DataLoader(range(self.rows), self.batch_size, sampler=order, **options)
        )

    def expected(self) -> int:
        return self.rows // self.batch_size * self.batch_size

    def batches(self) -> Iterable[Any]:
        return itertools.islice(self.stream, self.rows // self.batch_size)


class Dali(Torchvision):
    """Its CPU operators, of which `image_random_crop` decodes only the crop."""

    def start(self) -> None:
        from nvidia.dali import fn, pipeline_def, tfrecord, types

        @pipeline_def(batch_size=self.batch_size, num_threads=CORES, device_id=None)
        def pipeline() -> Any:
            features = {"image": tfrecord.FixedLenFeature((), tfrecord.string, "")}
            files = fn.readers.tfrecord(
                path=str(self.path),
                index_path=f"{self.path}.idx",
                features=features,
                random_shuffle=True,
                initial_fill=min(self.rows, 1024),
            )["image"]
            if self.center:
                images = fn.resize(fn.decoders.image(files), resize_shorter=RESIZE)
                return fn.crop(images, crop=(SIDE, SIDE))
            bounds = {"random_area": (0.08, 1), "random_aspect_ratio": (3 / 4, 4 / 3)}
            images = fn.resize(fn.decoders.image_random_crop(files, **bounds), size=(SIDE, SIDE))
            if not self.floats:
                return fn.flip(images, horizontal=fn.random.coin_flip())
            statistics = {"mean": [255 * x for x in MEAN], "std": [255 * x for x in STD]}
            return fn.crop_mirror_normalize(
                images, dtype=types.FLOAT, mirror=fn.random.coin_flip(), **statistics
            )

        built = pipeline()
        built.build()
        self.stream = (built.run()[0] for _ in itertools.count())

    def count(self, batch: Any) -> int:
        assert sorted(batch[0].shape()) == [3, SIDE, SIDE]
        return len(batch)


class TfData(Torchvision):
    """`decode_and_crop_jpeg`, and a bilinear resize with no antialiasing."""

    def start(self) -> None:
        sys.modules["jax"] = None  # which TensorFlow would import, and be charged the memory of
        import tensorflow as tf

        def prepare(record: Any) -> Any:
            features = {"image": tf.io.FixedLenFeature([], tf.string)}
            file = tf.io.parse_single_example(record, features)["image"]
            shape = tf.image.extract_jpeg_shape(file)
            if self.center:
                side = tf.reduce_min(shape[:2]) * SIDE // RESIZE
                window = [(shape[0] - side) // 2, (shape[1] - side) // 2, side, side]
            else:
                bounds = {
                    "aspect_ratio_range": (3 / 4, 4 / 3),
                    "area_range": (0.08, 1),
                    "max_attempts": 10,
                }
                start, size, _ = tf.image.sample_distorted_bounding_box(
                    shape,
                    tf.zeros([1, 0, 4]),
                    min_object_covered=0,
                    use_image_if_no_bounding_boxes=True,
                    **bounds,
                )
                window = [start[0], start[1], size[0], size[1]]
            image = tf.image.resize(tf.image.decode_and_crop_jpeg(file, window, 3), (SIDE, SIDE))
            if not self.floats:
                image = tf.cast(image, tf.uint8)
            if not self.center:
                image = tf.image.random_flip_left_right(image)
            return (
                (image - [255 * x for x in MEAN]) * [1 / (255 * x) for x in STD]
                if self.floats
                else image
            )

        self.stream = iter(
            tf.data.TFRecordDataset(str(self.path), buffer_size=1 << 20)
            .repeat()
            .shuffle(min(self.rows, 1024))
            .map(prepare, CORES, deterministic=False)
            .batch(self.batch_size)
            .prefetch(2)
        )


class DecodingAlone(Pipeline):
    """libjpeg-turbo on files in memory, for the crops that we draw, with no resizing."""

    def start(self) -> None:
        dataset, numbers = hr.open(self.path), range(self.rows)
        self.files = dataset.take(numbers)["image"]
        self.boxes = dataset.images("image", 1, crop="random", box_column="box").take(numbers)[
            "box"
        ]
        self.decode = ctypes.CDLL(str(JPEG_CROPS)).DecodeCrops
        self.decode.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64]

    def batches(self) -> Iterator[int]:
        def decode(first: int) -> int:
            count = min(self.batch_size, self.rows - first)
            arrays = self.files.values, self.files.offsets[first:], self.boxes[first:]
            self.decode(*(array.ctypes.data for array in arrays), count)
            return count

        with ThreadPoolExecutor(CORES) as pool:
            yield from pool.map(decode, range(0, self.rows, self.batch_size))

    def count(self, batch: int) -> int:
        return batch


def run(folder: Path) -> Iterator[Table]:
    if not photographs():
        print("HEADRACE_CORPUS is not set, so there are no photographs to decode.")
        return
    photos = write(folder / "photos.tfrecord", [path.read_bytes() for path in photographs()], 3000)
    camera = write(folder / "camera.tfrecord", [mosaic(10 * i) for i in range(8)], 64)
    peers = {"torchvision": Torchvision, "DALI": Dali, "tf.data": TfData}
    targets = {"torchvision": 2, "DALI": 2, "tf.data": 1.3, "libjpeg-turbo alone": 0.85}

    def measure(path: Path, rows: int, more: dict[str, Job], **options: Any) -> dict[str, Result]:
        jobs = {name: kind(path, rows, **options) for name, kind in {"ours": Ours, **peers}.items()}
        return contest(jobs | more, longest=2)

    more = {
        "libjpeg-turbo alone": DecodingAlone(photos, 3000),
        "cache": Ours(photos, 3000, cached=True),
    }
    found = measure(photos, 3000, more)
    work = "Photographs, cropped at random"
    goals = [
        Goal(work, found["ours"], name, found[name], target, charted=name in peers)
        for name, target in targets.items()
    ]
    work = "The same, from a cache of decoded images"
    goals.append(Goal(work, found["cache"], "torchvision, from files", found["torchvision"], 8))
    yield table_of("photos", "Photographs to batches of 224 x 224", goals)

    goals = []
    for work, options in [
        ("Center crops", {"center": True}),
        ("Random crops as float32", {"floats": True}),
    ]:
        found = measure(photos, 3000, {}, **options)
        goals += [Goal(work, found["ours"], name, found[name], None) for name in peers]
    found = measure(camera, 64, {"draft": Ours(camera, 64, 4, draft=True)}, batch_size=4)
    others = {name: found[name] for name in peers} | {"ours without `draft`": found["ours"]}
    work = "12 megapixels, `draft`"
    goals += [Goal(work, found["draft"], name, peer, None) for name, peer in others.items()]
    yield table_of("photos-more", "Other crops and sizes", goals)
