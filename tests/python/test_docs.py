"""The Python samples in the docs run, each page's in order."""

import re
from pathlib import Path

import pytest

import headrace as hr
from support import write

ROOT = Path(__file__).parents[2]
SAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.name != "training.md"  # it needs the frameworks: see tests/frameworks
    if (code := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", SAMPLES)
def test_the_samples_run(page, tmp_path, monkeypatch):
    if page == "gpu.md" and not hr.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.chdir(tmp_path)
    rows = (
        {"label": i, "input_ids": [1] * (i % 5), "weight": i % 2 * 0.5 or None} for i in range(1200)
    )
    hr.convert(write("train.tfrecord", rows), "train.hrp")
    names = {"hr": hr}
    for code in SAMPLES[page]:
        exec(compile(code, page, "exec"), names)
