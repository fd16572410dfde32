"""What the benchmarks make of their measurements. Nothing here is timed."""

import dataclasses
import json
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import publish
import run
from contest import ABSENT, Lists, Result, digest
from goals import Goal, fastest, table_of, time_of_one
from measure import Table


def goal(ours, peer, target, **options):
    ours, peer = Result(ours, 30e6, 2.5e6, 0), Result(peer, 250e6, 100e6, 0)
    return Goal("Parse `a` & <b>", ours, "a peer", peer, target, **options)


def test_a_row_has_both_sides_figures():
    (row,) = table_of("a", "", [goal(3e6, 150e3, 10)]).rows
    assert row[1:5] == ["3.00 M rows/s", "a peer", "150.0 k rows/s", "20.0x"]
    assert row[5:] == ["10x, met", "30 MB, 250 MB"]


def test_a_peer_that_is_not_installed_gets_a_row_that_says_so(tmp_path, monkeypatch):
    absent = dataclasses.replace(goal(3e6, 1, 10, charted=True), peer=ABSENT)
    table = table_of("a", "", [absent])
    assert (table.rows[0][2:], table.bars) == (["a peer", "not installed", "", "", ""], [])
    assert fastest({"a": ABSENT, "b": absent.ours}, "ab") == "b"

    monkeypatch.setitem(sys.modules, "blosc2", None)
    tables = list(run.tables_of("codec", tmp_path))
    assert [each.key for each in tables] == run.SUITES["codec"]
    assert tables[0].rows == [["blosc2", "not installed"]]
    assert publish.summary([table, tables[0]]).rows[1][2:] == [
        "blosc2",
        "not installed",
        "",
        "",
        "",
    ]


def test_every_table_of_the_benchmarks_page_is_written_by_a_suite():
    page = (publish.DOCS / "benchmarks.md").read_text()
    assert not re.search(r"^\|", publish.PLACE.sub("", page), re.MULTILINE)
    page += (publish.DOCS / "internals/reliability.md").read_text()
    made = {key for keys in run.SUITES.values() for key in keys}
    assert {key for _, key in publish.PLACE.findall(page)} == made ^ {"summary", *publish.SUMMARY}


@pytest.mark.parametrize(
    ("case", "cells"),
    [
        (goal(6, 1, 6), ["6.0x", "6x, met"]),
        (goal(5.99, 1, 6), ["6.0x", "6x, **missed**"]),
        (goal(9, 1, 6, allowed=False), ["9.0x", "6x, **missed**"]),
        (goal(10, 12, 1.3, show=time_of_one), ["1.20x", "at most 1.3x, met"]),
        (goal(10, 14, 1.3, show=time_of_one), ["1.40x", "at most 1.3x, **missed**"]),
    ],
)
def test_a_target_is_met_only_by_the_exact_ratio_on_its_right_side(case, cells):
    assert table_of("a", "", [case]).rows[0][4:6] == cells


def test_the_digest_ignores_the_order_of_rows_and_nothing_else():
    def of(ids, lists):
        offsets = np.cumsum([0, *map(len, lists)])
        return digest([np.array(ids), Lists(np.concatenate(lists).astype(np.uint32), offsets)])

    expected = of([1, 2, 3], [[5, 6], [], [70]])
    assert of([3, 1], [[70], [5, 6]]) + of([2], [[]]) == expected
    assert of([3, 2, 1], [[5, 6], [], [70]]) != expected
    assert of([1, 2, 3], [[5, 6], [0], [70]]) != expected
    assert of([1, 2, 3], [[5, 7], [], [70]]) != expected


def published(folder, page, table):
    (folder / f"{table.key}.json").write_text(json.dumps(dataclasses.asdict(table)))
    (folder / "benchmarks.md").write_text(page)
    publish.publish(folder, folder)
    return (folder / "benchmarks.md").read_text()


def test_publishing_replaces_the_tables_that_were_measured_and_names_the_rest(tmp_path, capsys):
    page = "<!-- table: a -->\n\n{}\nText.\n\n<!-- table: b -->\n\n| kept |\n"
    found = published(tmp_path, page.format("| old |\n| --- |\n"), Table("a", "", ["x"], [["new"]]))
    assert found == page.format("| x   |\n| --- |\n| new |\n")
    assert capsys.readouterr().out.endswith(": b\n")


def test_the_charts_bars_are_in_the_ratio_of_the_speeds(tmp_path):
    goals = [
        goal(20, 1, 1, charted=True),
        goal(1, 2, 1, charted=True),
        goal(99, 1, 1),
        goal(9, 1, 1),
    ]
    for key, each in zip(publish.SUMMARY, goals, strict=True):
        page = published(tmp_path, "<!-- table: summary -->\n\n", table_of(key, "", [each]))
    assert page.count("a peer") == 4
    svg = ElementTree.parse(tmp_path / "speed.svg").getroot()
    ours, peers = (
        np.array([float(bar.get("width")) for bar in svg.findall(f"*[@class='{kind}']")[1:]])
        for kind in ("ours", "peer")  # the first of each is the legend's
    )
    assert ours / peers == pytest.approx([20, 0.5], rel=0.01)
    assert {"Parse a & <b>", "20.0x", "0.50x"} <= set(svg.itertext())
