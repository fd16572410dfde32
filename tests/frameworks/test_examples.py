"""The training examples learn, and the training guide's samples run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import headrace as hr
import threads
from headrace.torch import Loader
from support import corpus, torchrun_arguments, write

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def torchrun(ranks, code, folder, *arguments):
    """Runs a job, which must end Gloo's threads: one that outlives it can abort the exit."""
    shutil.copy(threads.__file__, folder)
    check = "import threads\nassert 'pt_gloo_runloop' not in threads.names_when_idle()\n"
    (folder / "train.py").write_text(code + check)
    return python(*torchrun_arguments(ranks), "train.py", *arguments, cwd=folder)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("torch_classifier.py", "tfrecord/tfx-mnist/mnist.tfrecord"),
        ("jax_classifier.py", "tfrecord/tfx-mnist/mnist.tfrecord"),
        ("torch_images.py", "recordio/glyphs/train.rec"),
    ],
)
def test_a_classifier_learns(name, data):
    assert float(python(ROOT / "examples" / name, corpus(data)).split()[-1]) > 0.75


def test_a_language_model_stopped_on_two_ranks_goes_on_the_same_on_one(tmp_path):
    job = (ROOT / "examples/torch_language_model.py").read_text()
    data = corpus("megatron/openwebtext/meg-gpt2-openwebtext_text_document.bin")

    def train(ranks, checkpoint, steps):
        output = torchrun(ranks, job, tmp_path, data.absolute(), checkpoint, f"--steps={steps}")
        return re.findall(r"^(epoch .*), loss (.*)$", output, re.MULTILINE)

    places, losses = zip(*train(2, "unbroken.pt", 16), strict=True)
    resumed = train(2, "broken.pt", 7) + train(1, "broken.pt", 9)
    assert len(places) == 16
    assert [place for place, _ in resumed] == list(places)
    losses = [float(loss) for loss in losses]
    assert [float(loss) for _, loss in resumed] == pytest.approx(losses, abs=0.01)
    assert losses[-1] < losses[0] - 1


def test_the_guide_runs_and_then_resumes_on_other_ranks(tmp_path):
    page = (ROOT / "docs/guides/training.md").read_text()
    samples = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (job,) = (sample for sample in samples if sample.startswith("# train.py"))
    rows = ({"label": i % 2, "input_ids": [i % 2] * (i % 5 + 1)} for i in range(3001))
    write(tmp_path / "train-0.tfrecord", rows)
    (tmp_path / "rest.py").write_text("\n".join(sample for sample in samples if sample != job))
    python("rest.py", cwd=tmp_path)

    assert re.findall(r"epoch (\d)", torchrun(2, job, tmp_path)) == ["0", "1", "2"]
    # The last checkpoint is from the middle of the last epoch.
    assert re.findall(r"epoch (\d)", torchrun(1, job, tmp_path)) == ["2"]


def test_the_jax_guide_runs(tmp_path):
    page = (ROOT / "docs/guides/jax.md").read_text()
    write(tmp_path / "train-0.tfrecord", ({"label": i} for i in range(600)))
    samples = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "guide.py").write_text("\n".join([*samples, "print(labels.shape, labels.dtype)"]))
    assert "(256,) int32" in python("guide.py", cwd=tmp_path)


def test_the_guides_augmentation_repeats_to_the_bit_beside_a_model_that_draws(tmp_path):
    page = (ROOT / "docs/guides/training.md").read_text()
    names = {"torch": torch}
    exec(re.search(r"```python\n([^`]*def augment_all.*?)```", page, re.DOTALL)[1], names)
    pixels = np.random.default_rng(0).integers(0, 256, (48, 3, 12, 12), np.uint8)
    path = hr.convert([{"image": image} for image in pixels], tmp_path / "a.hrp")

    def images(threads, batch_size, world_size, epoch=1):
        by_row = torch.zeros(pixels.shape, dtype=torch.uint8)
        options = {"epoch": epoch, "world_size": world_size, "transform": names["augment_all"]}
        for rank in range(world_size):
            dataset = hr.open(path, threads=threads)
            for batch in Loader(dataset, batch_size, shuffle=True, rank=rank, **options):
                by_row[batch.indices] = batch["image"]
                torch.rand(9)  # as dropout would
        return by_row

    assert torch.equal(images(1, 48, 1), images(8, 2, 3))
    assert (images(1, 48, 1) != images(1, 48, 1, epoch=2)).flatten(1).any(1).all()
