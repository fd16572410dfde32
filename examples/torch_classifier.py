"""Trains a digit classifier on a TFRecord file of MNIST, with a validation split.

python examples/torch_classifier.py mnist.tfrecord

Each Example has `image_floats` (784 values) and `image_class`.
"""

import sys

import torch
from torch import nn

import headrace as hr
from headrace.torch import Loader

dataset = hr.open(sys.argv[1])
cut = len(dataset) // 5
validation = Loader(dataset[:cut], 256)
training = Loader(dataset[cut:], 32, shuffle=True, seed=0)

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)

for epoch in range(10):
    for batch in training:
        loss = nn.functional.cross_entropy(model(batch["image_floats"]), batch["image_class"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        hits = sum(
            (model(batch["image_floats"]).argmax(1) == batch["image_class"]).sum()
            for batch in validation
        )
    print(f"epoch {epoch}: accuracy {hits / cut:.3f}")
