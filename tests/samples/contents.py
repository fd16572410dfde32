"""What the sample files hold. They are never written again, so none of this may change."""

import numpy as np


def noise(count, bits, seed=0):
    """The top bits of a linear congruential sequence, which no library's release can alter."""
    numbers, state = [], seed + 1
    for _ in range(count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        numbers.append(state >> 64 - bits)
    return np.array(numbers, np.uint64)


def arrays():
    """For each of the codec's encodings, in the order of their ids, an array that calls for it."""
    count = 512
    skewed = noise(count, 20) >> noise(count, 5, 1) * np.uint64(2) % np.uint64(21)
    outliers = np.where(np.arange(count) % 100 == 7, noise(count, 62), noise(count, 3, 1))
    return {
        "raw": noise(count, 8).astype(np.uint8),
        "packed": (noise(count, 5).astype(np.int16) - 9).reshape(-1, 2),
        "tiers": skewed.astype(np.uint32),
        "runs": np.repeat(noise(8, 31).astype(np.int32), count // 8),
        "delta": np.cumsum(noise(count, 2)) + np.uint64(2**63),
        "patched": outliers.astype(np.int64),
        "divisor": noise(count, 9).astype(np.int64) * 60_000 + 1_700_000_000_000,
        "dictionary": noise(8, 63).astype(np.int64)[noise(count, 3, 1)],
        "decimal": noise(count, 12).astype(np.float64) / 100,
        "exponent": (noise(count, 25) + np.uint64(0x3D000000) | noise(count, 1, 1) << np.uint64(31))
        .astype(np.uint32)
        .view(np.float32),
        "zstd": np.tile(noise(16, 16).astype(np.uint16), count // 16),
    }


def token_rows():
    """Ids of a vocabulary so large that a pack splits them."""
    count = 16_384
    ranks = np.where(noise(count, 2) == 0, noise(count, 16, 1), noise(count, 6, 2))
    ranks[:2000] = np.arange(2000)
    return [row.tolist() for row in np.split(ranks * np.uint64(40_503) % np.uint64(2**16), 32)]


def image_rows():
    """So many bytes that nothing shrinks that a pack aligns them to its pages."""
    return [row.tobytes() for row in np.split(noise(33_000, 8).astype(np.uint8), [5, 20_000])]


def table():
    """Columns for each map of a page field, each encoding of an array, and each layout."""
    count = 128
    numbers = noise(count, 10).astype(np.int64).tolist()
    words = [b"alpha", b"", b"\xff\0", b"delta"]
    columns = {
        "page": [number - 500 for number in numbers],
        "page_bases": [10**6 * i + i % 3 for i in range(count)],
        "page_wide": noise(count, 64).view(np.int64).tolist(),
        "page_divisor": [60 * number + 7 for number in numbers],
        "page_dictionary": [(number % 4) ** 30 for number in numbers],
        "page_decimal": [
            np.float32(number / 10).item() if number % 9 else 1e-30 for number in numbers
        ],
        "page_pair": [None if i % 5 == 0 else [i, -i] for i in range(count)],
        "page_strings": [words[number % 4] for number in numbers],
        "list_strings": [None if i % 7 == 0 else words[: i % 4] for i in range(count)],
        "text": [f"row {i} of a sample, with a phrase that repeats: é" for i in range(count)],
        "nested": [[[i] * (i % 3)] * (i % 4) for i in range(count)],
        "nothing": [None] * count,
    }
    columns["page_decimal"] = np.float32(columns["page_decimal"]).tolist()
    for name, array in arrays().items():
        columns[name] = [part.tolist() for part in np.split(array.ravel(), [0, 3, *range(4, 129)])]
    return columns


def page_forms():
    """By the name of a pack, columns that call for what version 2 added to pages and arrays."""
    count = 1500
    rare = noise(count, 6) == 0
    wide = noise(count, 64, 1).view(np.int64)
    prices = noise(count, 14, 2) / 100
    phrases = [row.tobytes().hex() for row in noise(300 * 4, 64, 3).reshape(300, 4)]
    return {
        "exceptions": {
            "sparse": np.where(rare, wide, 0).tolist(),
            "outliers": np.where(rare, wide, noise(count, 5, 2).astype(np.int64)).tolist(),
            "missing": np.where(rare, prices, None).tolist(),
            "decimal": np.where(rare, noise(count, 52, 3) / 7e9, prices).tolist(),
            "slope": [10**6 * i + i % 3 for i in range(count)],
        },
        "lists": {
            "runs": np.repeat(wide[: count // 50], 50).tolist(),
            "lengths": [[i % 7] * (i // 500) for i in range(count)],
        },
        "entries": {"entries": wide[noise(6 * count, 20, 4) % np.uint64(count)].tolist()},
        "shared": {
            "histories": [wide[max(end - 20, 0) : end].tolist() for end in range(100)],
            "chats": [[" ".join(phrases[:9]), phrase] for phrase in phrases[:100]],
        },
        "context": {
            "text": [f"{phrases[n % 300]} {i}" for i, n in enumerate(noise(12_000, 20).tolist())]
        },
    }


RECORDS = [{"id": i, "tokens": [i] * (i % 3)} for i in range(12)]
# Enough, once decompressed, for more than one seek point.
PADDED_RECORDS = [record | {"pad": bytes([record["id"]]) * 100_000} for record in RECORDS]
SEQUENCES = [[1, 2, 3], [], [65_535], [4, 5]]
VARLEN_ROWS = [[1.5, -0.0], [], [2.0**-149, 3.0, 4.0]]
