"""A pack with every dtype in every kind of shape, for the tests of other formats."""

import itertools

import numpy as np

import headrace as hr

NUMBERS = ["bool", "float16", "bfloat16", "float32", "float64"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]
SHAPES = [(), (1,), (2, 3), (None,), (None, 2), (2, None), (None, None)]


def value_of(dtype, rng):
    if dtype in ("bytes", "string"):
        texts = ["", "é\n\0", "long enough not to fit in a view"]
        return (texts if dtype == "string" else [b"", b"hi", b"\xff\0" * 9])[rng.integers(3)]
    if "float" in dtype:
        return [-0.0, 1.5, float("inf"), float("-inf"), float("nan")][rng.integers(5)]
    if dtype == "bool":
        return bool(rng.integers(2))
    return [int(np.iinfo(dtype).min), 1, int(np.iinfo(dtype).max)][rng.integers(3)]


def item_of(dtype, shape, rng):
    if not shape:
        return value_of(dtype, rng)
    return [item_of(dtype, shape[1:], rng) for _ in range(shape[0] or rng.integers(3))]


def every_type(path, dtypes=(*NUMBERS, "bytes", "string"), count=41):
    """The data set, and the rows that it was made from."""
    rng = np.random.default_rng(0)
    schema = {
        f"{dtype}_{number}{'_or_none' * nullable}": hr.Feature(dtype, shape, nullable)
        for dtype, (number, shape), nullable in itertools.product(
            dtypes, enumerate(SHAPES), (False, True)
        )
    }
    rows = [
        {
            name: None if kind.nullable and i % 3 == 1 else item_of(kind.dtype, kind.shape, rng)
            for name, kind in schema.items()
        }
        | {"null": None, "nulls": [None] * (i % 3)}
        for i in range(count)
    ]
    schema |= {"null": hr.Feature("null"), "nulls": hr.Feature("null", (None,))}
    return hr.open(hr.convert(rows, path, schema=schema)), rows


def exactly(value):
    """Its text, in which NaN equals itself, and -0.0, 0.0 and 0 all differ."""
    return [f"{name}: {item!r}" for row in value for name, item in row.items()]
