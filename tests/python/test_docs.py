"""The samples in the docs work, and their links lead somewhere."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from PIL import Image

import headrace as hr
from support import cli, write

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: page for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These pages need the frameworks, and run in tests/frameworks and tests/trainers.
TRAINING = {"training.md", "lightning.md", "transformers.md", "jax.md"}
TRAINING |= {"pretraining.md", "fine-tuning.md", "robot-policy.md", "clicks.md"}
# What the C++ samples take for granted.
CPP_SETTING = """
#include <headrace/headrace.h>
#include <array>
#include <map>
namespace hr = headrace;
extern char** argv;
extern hr::Schema schema;
extern std::map<int64_t, int> counts;
extern hr::ByteSpan values;
extern hr::cuda::Span *inputs, *streams, *outputs;
extern hr::BatchResult* results;
extern size_t count;
extern hr::cuda::Stream stream;
"""


def samples(language, page):
    return [code for kind, code in BLOCK.findall(PAGES[page].read_text()) if kind == language]


def commands(page):
    """Those of ours that need no network."""
    return re.findall(r"^headrace (?!.*://)(.*)", "".join(samples("sh", page)), re.MULTILINE)


def prose(path):
    return BLOCK.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (
        {"label": i, "input_ids": [1] * (i % 5), "weight": i % 2 * 0.5 or None} for i in range(1200)
    )
    hr.convert(write("train.tfrecord", rows), "train.hrp")
    for folder in ("photos/cat", "photos/dog", "validation-photos/dog"):
        Path(folder).mkdir(parents=True)
        for number in range(5):
            Image.new("RGB", (40, 30)).save(f"{folder}/{number}.jpg")


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("page", [p for p in PAGES if samples("python", p) and p not in TRAINING])
def test_the_python_samples_run_in_order(page):
    if page == "gpu.md" and not hr.cuda.is_available():
        pytest.skip("there is no GPU")
    names = {}
    for code in samples("python", page):
        exec(compile(code, page, "exec"), names)


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run_in_order(page):
    for command in commands(page):
        result = cli(*shlex.split(command, comments=True))
        assert (result.returncode, result.stderr) == (0, "")


def test_the_cpp_samples_compile():
    blocks = [code for page in PAGES for code in samples("cpp", page)]
    assert blocks
    source = CPP_SETTING + "".join(f"void F{i}() {{\n{code}}}\n" for i, code in enumerate(blocks))
    flags = ["-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags], input=source, text=True, check=True)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[page])):
        target = PAGES[page].parent / (name or page)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if path.match("guides/*")])
def test_a_guide_opens_with_an_example(page):
    opening = PAGES[page].read_text().partition("```")[0]
    assert len(opening.split()) < 150


def test_the_readme_lists_every_page_and_the_manual_every_flag():
    readme, manual = PAGES["README.md"].read_text(), PAGES["cli.md"].read_text()
    assert [page for page in PAGES if f"{page})" not in readme] == ["README.md"]
    flags = re.findall(r"--[a-z-]+", (ROOT / "tests/python/surface.txt").read_text())
    assert set(flags) == set(re.findall(r"--[a-z][a-z-]*", manual))
