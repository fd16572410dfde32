"""The demo and the project's own checks."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_the_main_job(tmp_path):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples/demo.py", tmp_path], text=True
    )
    assert output.count("50,000 rows in") == 2


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("pack/a.cc", '#include "codec/b.h"\n#include "headrace/batch.h"', 0),
        ("codec/a.cc", '#include "pack/b.h"', 1),
        ("pack/a.cc", '#include "records/b.h"', 1),
        ("base/a.cc", '#include "headrace/dataset.h"', 1),
        ("dataset/a.cc", "#include <fcntl.h>", 1),
        ("headrace/batch.h", '#include <fmt/format.h>\n#include "base/text.h"', 2),
        ("elsewhere/a.cc", "", 1),
        ("table/a.cc", '#include "views/b.h"\n#include "formats/pack/b.h"', 2),
        ("formats/npy/a.cc", '#include "formats/spool/b.h"\n#include "formats/format.h"', 0),
        ("formats/pack/a.cc", '#include "formats/records/b.h"', 1),
        ("formats/new/a.cc", "", 1),
    ],
)
def test_the_layer_check_finds_each_kind_of_fault(name, text, count):
    faults = runpy.run_path(str(ROOT / "tools/check_layers.py"))["faults"]
    assert len(list(faults(name, text))) == count


def test_the_layer_check_finds_a_cycle_through_a_source_file_and_a_crowded_folder():
    check = runpy.run_path(str(ROOT / "tools/check_layers.py"))
    files = {"io/a.cc": '#include "io/a.h"\n#include "io/b.h"', "io/b.h": '#include "io/c.h"'}
    assert list(check["cycles"](files)) == []
    (cycle,) = check["cycles"]({**files, "io/c.cc": '#include "io/a.h"'})
    assert all(f"io/{unit}" in cycle for unit in "abc")
    names = [f"io/{number}.h" for number in range(49)]
    assert [len(list(check["crowded"](each))) for each in (names[1:], names)] == [0, 1]


@pytest.mark.parametrize("left_out", [None, "fingerprint", "Save", "NewReader"])
def test_a_view_that_forgets_its_fingerprint_recipe_or_reader_does_not_compile(left_out):
    methods = {
        "fingerprint": "uint64_t fingerprint() const override;",
        "Save": "void Save(Recipe&) const override;",
        "NewReader": "std::unique_ptr<TableReader> NewReader(uint64_t) const override;",
    }
    methods.pop(left_out, None)
    source = f"""#include "views/view.h"
        using namespace headrace;
        struct New : View {{ explicit New(TablePtr base) : View(base) {{}}
            {"".join(methods.values())} }};
        New Make() {{ return New(nullptr); }}"""
    flags = ["-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", f"-I{ROOT}/src", "-xc++", "-"]
    result = subprocess.run(["c++", *flags], input=source, text=True, capture_output=True)
    assert ("abstract" in result.stderr, result.returncode != 0) == (bool(left_out),) * 2
