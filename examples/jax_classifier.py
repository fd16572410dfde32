"""Trains a linear digit classifier with JAX on a TFRecord file of MNIST.

python examples/jax_classifier.py mnist.tfrecord

Each Example has `image_floats` (784 values) and `image_class`.
"""

import sys

import jax
import jax.numpy as jnp

import headrace as hr

# JAX would narrow int64 unchecked. Asking for int32 here checks every value.
schema = {"image_floats": hr.Feature("float32", [784]), "image_class": hr.Feature("int32")}
dataset = hr.open(sys.argv[1], schema=schema)
cut = len(dataset) // 5


def to_jax(batch: hr.Batch) -> list[jax.Array]:
    # On the CPU this copies nothing. Elsewhere the upload runs ahead of the consumer.
    return [jax.device_put(jnp.from_dlpack(batch[name]), jax.devices()[0]) for name in schema]


def loss(weights: jax.Array, images: jax.Array, labels: jax.Array) -> jax.Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(images @ weights), labels[:, None], 1).mean()


@jax.jit
def step(weights: jax.Array, images: jax.Array, labels: jax.Array) -> jax.Array:
    return weights - 0.1 * jax.grad(loss)(weights, images, labels)


# A short last batch would be compiled again.
training = dataset[cut:].batches(32, shuffle=True, remainder="drop", transform=to_jax)
held_images, held_labels = to_jax(dataset.take(range(cut)))

weights = jnp.zeros((784, 10))
for epoch in range(10):
    for images, labels in training:
        weights = step(weights, images, labels)
    hits = (held_images @ weights).argmax(1) == held_labels
    print(f"epoch {epoch}: accuracy {hits.mean():.3f}")
