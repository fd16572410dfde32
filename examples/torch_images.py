"""Trains on the JPEG, PNG or WebP images of an MXNet .rec file, or of class folders.

python examples/torch_images.py train.rec
"""

import sys

import numpy as np
import torch
from torch import nn

import headrace as hr
from headrace.torch import Loader

SIDE = 28
PIXELS = {"mode": "gray", "dtype": "float32", "layout": "chw"}

# MXNet stores labels as float32. The cast is checked.
dataset = hr.open(sys.argv[1], schema={"image": hr.Feature("bytes"), "label": hr.Feature("int64")})
classes = 1 + max(batch["label"].max() for batch in dataset.batches(1024))
held_out = np.arange(len(dataset)) % 5 == 0
validation = Loader(dataset.select(held_out).images("image", SIDE, **PIXELS), 256)
# A row's crop is new in each epoch, and a resumed job gets the crops of an unbroken one.
crops = dataset.select(~held_out).images("image", SIDE, crop="random", scale=(0.8, 1), **PIXELS)
training = Loader(crops, 32, shuffle=True)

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
