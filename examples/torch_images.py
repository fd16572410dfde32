"""Trains on the JPEG or PNG images of an MXNet .rec file, which `transform` decodes with Pillow.

python examples/torch_images.py train.rec
"""

import io
import sys

import numpy as np
import torch
from PIL import Image
from torch import nn

import headrace as hr
from headrace.torch import Loader

SIDE = 28


def decode(batch: hr.Batch) -> dict[str, np.ndarray]:
    pictures = (Image.open(io.BytesIO(data)) for data in batch["image"])
    pixels = np.stack([picture.convert("L").resize((SIDE, SIDE)) for picture in pictures])
    return {"image": pixels[:, None] / np.float32(255), "label": batch["label"]}


def decode_and_shift(batch: hr.Batch) -> dict[str, np.ndarray]:
    decoded = decode(batch)
    # Each row has its own seed, so a resumed job augments as an unbroken one would.
    for image, seed in zip(decoded["image"], batch.seeds, strict=True):
        image[:] = np.roll(image, np.random.default_rng(seed).integers(-1, 2, size=2), axis=(1, 2))
    return decoded


# MXNet stores labels as float32. The cast is checked.
dataset = hr.open(sys.argv[1], schema={"image": hr.Feature("bytes"), "label": hr.Feature("int64")})
classes = 1 + max(batch["label"].max() for batch in dataset.batches(1024))
held_out = np.arange(len(dataset)) % 5 == 0
validation = Loader(dataset.select(held_out), 256, transform=decode)
training = Loader(dataset.select(~held_out), 32, shuffle=True, transform=decode_and_shift)

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 16, 4, stride=2, padding=1),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(16 * (SIDE // 2) ** 2, classes),
)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)

for epoch in range(5):
    for batch in training:
        loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        hits = sum((model(each["image"]).argmax(1) == each["label"]).sum() for each in validation)
    print(f"epoch {epoch}: accuracy {hits / held_out.sum():.3f}")
