"""Puts the saved results of the benchmarks into the docs, and draws docs/speed.svg."""

import argparse
import json
import re
from collections.abc import Mapping
from pathlib import Path

import chart
from measure import Table

DOCS = Path(__file__).parents[1] / "docs"
# A comment that names a table, and the table that follows it.
PLACE = re.compile(r"^(<!-- table: (\S+) -->\n\n)(?:\|.*\n)*", re.MULTILINE)


def with_tables(page: str, tables: Mapping[str, Table]) -> str:
    """Those that the page names and `tables` lacks stay as they are."""
    return PLACE.sub(
        lambda place: place[1] + tables[place[2]].markdown() if place[2] in tables else place[0],
        page,
    )


def publish(results: Path, docs: Path) -> None:
    tables = {path.stem: Table(**json.loads(path.read_text())) for path in results.glob("*.json")}
    page = docs / "benchmarks.md"
    for each in filter(Path.exists, (page, docs / "reliability.md")):
        each.write_text(with_tables(each.read_text(), tables))
    if "headline" in tables:
        (docs / "speed.svg").write_text(chart.draw(tables["headline"].bars))
    if kept := [key for _, key in PLACE.findall(page.read_text()) if key not in tables]:
        print(f"Kept as they were, since {results} has no result for them: {', '.join(kept)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that run.py was given")
    publish(parser.parse_args().folder / "results", DOCS)
