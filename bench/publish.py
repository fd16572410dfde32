"""Puts the saved results of the benchmarks into the docs, and draws docs/speed.svg."""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import chart
from measure import Table

DOCS = Path(__file__).parents[1] / "docs"
# The tables that together are the page's first, and the chart.
SUMMARY = ("photos", "sequences", "formats", "records")
# A comment that names a table, and the table that follows it.
PLACE = re.compile(r"^(<!-- table: (\S+) -->\n\n)(?:\|.*\n)*", re.MULTILINE)


def with_tables(page: str, tables: Mapping[str, Table]) -> str:
    """Those that the page names and `tables` lacks stay as they are."""
    return PLACE.sub(
        lambda place: place[1] + tables[place[2]].markdown() if place[2] in tables else place[0],
        page,
    )


def summary(parts: Sequence[Table]) -> Table:
    """The rows and bars of all parts. The row of a suite that lacked a library is widened."""
    header = max((part.header for part in parts), key=len)
    rows = [
        row if part.header == header else [part.title, "", *row, *[""] * (len(header) - 4)]
        for part in parts
        for row in part.rows
    ]
    return Table("summary", "", header, rows, [bar for part in parts for bar in part.bars])


def publish(results: Path, docs: Path) -> None:
    tables = {path.stem: Table(**json.loads(path.read_text())) for path in results.glob("*.json")}
    if all(key in tables for key in SUMMARY):
        tables["summary"] = summary([tables[key] for key in SUMMARY])
        (docs / "speed.svg").write_text(chart.draw(tables["summary"].bars))
    page = docs / "benchmarks.md"
    for each in filter(Path.exists, (page, docs / "internals/reliability.md")):
        each.write_text(with_tables(each.read_text(), tables))
    if kept := [key for _, key in PLACE.findall(page.read_text()) if key not in tables]:
        print(f"Kept as they were, since {results} has no result for them: {', '.join(kept)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that run.py was given")
    publish(parser.parse_args().folder / "results", DOCS)
