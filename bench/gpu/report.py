"""Makes the tables of docs/guides/gpu.md from the lines that gpu_codec_bench printed."""

import json
import sys
from collections import Counter
from pathlib import Path
from statistics import geometric_mean


def table(rows, layers, field):
    """A line for each column, with each side's quickest decoding setting, and geometric means."""
    best = {}
    for row in sorted(rows, key=lambda row: row.get("decompress", 0)):
        if row["layers"] in (layers, "any") and "who" in row and row[field]:
            best[row["column"], row["who"]] = row
    columns = sorted({column for column, _ in best})
    # A side that failed on a column has said so, and its mean would not compare.
    sides = sorted({who for _, who in best if all((column, who) in best for column in columns)})
    digits = 2 if field == "ratio" else 0
    print(f"\n{layers}: {field}\n\n| | {' | '.join(sides)} |\n|---|{'--:|' * len(sides)}")
    for column in columns:
        cells = (f"{best[column, who][field]:,.{digits}f}" for who in sides)
        print(f"| {column} | {' | '.join(cells)} |")
    means = (geometric_mean(best[column, who][field] for column in columns) for who in sides)
    print(f"| geometric mean | {' | '.join(f'{mean:,.{digits}f}' for mean in means)} |")


def main(path):
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for layers in ("cascaded", "packing", "auto"):
        for field in ("ratio", "compress", "decompress"):
            if (layers, field) != ("auto", "compress"):
                table(rows, layers, field)
    print()
    tried = Counter((row["writer"], row["reader"]) for row in rows if "writer" in row)
    right = Counter((row["writer"], row["reader"]) for row in rows if row.get("right"))
    for (writer, reader), count in tried.items():
        print(f"Written by {writer}, read by {reader}: {right[writer, reader]} of {count} right")


if __name__ == "__main__":
    main(sys.argv[1])
