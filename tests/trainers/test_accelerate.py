"""headrace under Accelerate and the Transformers Trainer, on two processes."""

import itertools
import warnings

import accelerate
import pytest
import torch
import transformers
from ranks import Ranks, Relay, assert_exact, expected, run_page, torchrun_variables
from torch.utils.data import DataLoader

from headrace.torch import Loader
from support import torchrun_arguments

BATCH = 8  # 60 rows on two ranks make four steps, of which the last is short
WORKERS = {"num_workers": 2, "multiprocessing_context": "fork"}
WAY_OUT = r"give Accelerate the headrace\.torch\.Loader itself"


def launched(count):
    def variables(rank, port):
        return {
            "ACCELERATE_USE_CPU": "true",
            **(torchrun_variables(rank, port) if count > 1 else {}),
        }

    ranks = Ranks(variables, count)
    yield ranks
    ranks.close()


@pytest.fixture(scope="module")
def two():
    yield from launched(2)


@pytest.fixture(scope="module")
def one():
    yield from launched(1)


def loop(dataset, outer=None, config=(), start=(0, 0), chooser=None, batch_size=BATCH, **options):
    """A hand-written loop of three epochs, which goes on from `start`: an epoch and a step."""
    loader = Loader(dataset, batch_size, shuffle=True, **options)
    config = accelerate.DataLoaderConfiguration(**dict(config))
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=config)
    wrapped = loader if outer is None else DataLoader(loader, **{"batch_size": None, **outer})
    prepared = accelerator.prepare(wrapped)
    steps, seen = len(prepared), []
    for epoch in range(start[0], 3):
        if chooser:
            {"loader": loader, "prepared": prepared}[chooser].set_epoch(epoch)
        skipped = start[1] if epoch == start[0] else 0
        batches = accelerator.skip_first_batches(prepared, skipped) if skipped else prepared
        own = [batch["id"].flatten().tolist() for batch in batches]
        assert len(own) == steps - skipped
        seen += own
    return seen


def test_a_loader_passes_through_prepare(two, numbered):
    dataset = numbered(60, ragged=True)
    assert two(loop, dataset) == expected(dataset, BATCH, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"outer": {}},
        {"outer": {}, "rank": 0, "world_size": 1},
        {"outer": WORKERS},
        {"outer": {**WORKERS, "persistent_workers": True}},
        {"outer": {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": 1}},
        {"outer": {"batch_size": 2}, "batch_size": 5},
        {"outer": {"batch_size": 1}, "batch_size": 5, "config": {"dispatch_batches": False}},
    ],
    ids=str,
)
def test_a_prepared_dataloader_around_a_loader_is_exact(two, numbered, options):
    assert_exact(two(loop, numbered(60), **options), 60, 3)


@pytest.mark.parametrize(
    ("outer", "chooser"), [(None, "loader"), ({}, "loader"), ({}, "prepared"), (WORKERS, "loader")]
)
def test_skip_first_batches_resumes_at_every_step(two, numbered, outer, chooser):
    dataset = numbered(60)
    whole = two(loop, dataset, outer, chooser=chooser)
    assert_exact(whole, 60, 3)
    for epoch, step in itertools.product([0, 1], range(5)):
        resumed = two(loop, dataset, outer, start=(epoch, step), chooser=chooser)
        assert resumed == [batches[4 * epoch + step :] for batches in whole], (epoch, step)


@pytest.mark.parametrize("step", [1, 4])
def test_a_pass_that_skips_steps_finishes_its_epoch(two, numbered, step):
    dataset = numbered(60)
    resumed = two(loop, dataset, start=(0, step))
    assert resumed == [batches[step:] for batches in expected(dataset, BATCH, 3)]


@pytest.mark.parametrize(
    ("rows", "options", "problem"),
    [
        (61, {}, "would repeat rows"),
        (60, {"outer": {"batch_size": 1}}, "would repeat rows"),
        (60, {"rank": 0, "world_size": 2}, "would divide the share of one rank"),
        (60, {"config": {"dispatch_batches": False}}, "cannot divide ready batches"),
        (60, {"config": {"use_stateful_dataloader": True}}, "would save a state that is ahead"),
    ],
)
def test_what_accelerate_cannot_divide_exactly_is_refused(two, numbered, rows, options, problem):
    with pytest.raises(ValueError, match=f"{problem}.*{WAY_OUT}"):
        two(loop, numbered(rows), **{"outer": {}, **options})


def test_a_column_that_accelerate_cannot_send_is_refused_on_every_rank(two, numbered):
    with pytest.raises(ValueError, match=f"column 'list' is not one.*{WAY_OUT}"):
        two(loop, numbered(60, ragged=True), {})


def read_undivided(dataset):
    accelerate.Accelerator(cpu=True)
    wrapper = DataLoader(Loader(dataset, BATCH, shuffle=True), None)
    options = {"num_processes": 1, "process_index": 0, "dispatch_batches": False}
    prepared = accelerate.data_loader.prepare_data_loader(wrapper, "cpu", **options)
    return [batch["id"].tolist() for _ in range(3) for batch in prepared]


def test_the_loader_divides_the_rows_if_accelerate_is_told_not_to(two, numbered):
    dataset = numbered(60)
    assert two(read_undivided, dataset) == expected(dataset, BATCH, 3)


def read_through_relay(dataset, **place):
    wrapper = DataLoader(Relay(Loader(dataset, BATCH, shuffle=True, **place)), None)
    prepared = accelerate.Accelerator(cpu=True).prepare(wrapper)
    return [batch["id"].tolist() for _ in range(3) for batch in prepared]


def test_a_programs_own_data_set_around_a_loader_is_exact_or_refused(two, numbered):
    assert_exact(two(read_through_relay, numbered(60)), 60, 3)
    with pytest.raises(ValueError, match="would divide the share of one rank"):
        two(read_through_relay, numbered(60), rank=0, world_size=2)


def checkpointed(dataset, folder, resume, stop, wrap=False):
    """Saves Accelerate's state after `stop` steps of a loop that the loader's own state drives."""
    accelerator = accelerate.Accelerator(cpu=True)
    loader = Loader(dataset, BATCH, shuffle=True)
    prepared = accelerator.prepare(DataLoader(loader, None) if wrap else loader)
    accelerator.register_for_checkpointing(loader)
    if resume:
        accelerator.load_state(folder)
    seen = []
    while loader.epoch < 3:
        for batch in prepared:
            seen.append(batch.to(accelerator.device)["id"].tolist())
            if len(seen) == stop:
                loader.state_dict()  # on every rank, so that all raise together
                accelerator.save_state(folder)
                accelerator.wait_for_everyone()
                return seen
    return seen


@pytest.mark.parametrize("stop", [2, 4, 5])
def test_accelerates_checkpoint_holds_the_loaders_state(two, numbered, tmp_path, stop):
    dataset = numbered(60)
    before = two(checkpointed, dataset, tmp_path, False, stop)
    after = two(checkpointed, dataset, tmp_path, True, None)
    assert [a + b for a, b in zip(before, after, strict=True)] == expected(dataset, BATCH, 3)


@pytest.mark.parametrize("ranks", ["one", "two"])
def test_a_state_that_accelerate_has_read_past_is_refused(request, numbered, tmp_path, ranks):
    with pytest.raises(RuntimeError, match=f"reads this loader ahead.*{WAY_OUT}"):
        request.getfixturevalue(ranks)(checkpointed, numbered(60), tmp_path, False, 2, wrap=True)


def first_indices(dataset):
    loader = DataLoader(Loader(dataset, 3, epoch=2), None)
    batch = next(iter(accelerate.Accelerator(cpu=True).prepare(loader)))
    return batch.epoch, batch.indices.tolist()


def test_a_dispatched_batch_has_its_attributes_or_says_why_not(one, two, numbered):
    assert one(first_indices, numbered(60, ragged=True)) == [(2, [0, 1, 2])]
    with pytest.raises(AttributeError, match=WAY_OUT):
        two(first_indices, numbered(60))


def test_accelerate_moves_every_column_and_keeps_the_attributes(numbered):
    batch = Loader(numbered(9, ragged=True), 3, epoch=2)[1]
    moved = accelerate.utils.send_to_device(batch, "meta", non_blocking=True)
    assert all(t.is_meta for t in (moved["id"], moved["list"].values, moved["list"].padded()))
    assert (moved.epoch, moved.repeats, moved.indices.tolist()) == (2, 0, [3, 4, 5])


class Recorder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.seen = []

    def forward(self, id, labels=None):
        self.seen.append(id.flatten().tolist())
        return {"logits": id, "loss": self.weight.sum()}


class LoaderTrainer(transformers.Trainer):
    def get_train_dataloader(self):
        return self.train_dataset

    def get_eval_dataloader(self, eval_dataset=None):
        return eval_dataset

    def compute_loss(self, model, inputs, *arguments, **options):
        assert inputs.indices.tolist() == inputs["id"].tolist()
        return super().compute_loss(model, inputs, *arguments, **options)


def make_trainer(kind, folder, train_dataset=None, **options):
    usual = {"num_train_epochs": 3, "per_device_train_batch_size": 5, "save_steps": 1}
    quiet = {"disable_tqdm": True, "report_to": [], "logging_strategy": "no"}
    arguments = transformers.TrainingArguments(folder, use_cpu=True, **usual | quiet | options)
    return kind(Recorder(), arguments, train_dataset=train_dataset)


def train(dataset, way, folder, step=None, **options):
    loader = Loader(dataset, 5 if way == "train_dataset" else BATCH, shuffle=True)
    kind, source = {
        "dataset": (transformers.Trainer, dataset),
        "train_dataset": (transformers.Trainer, loader),
        "get_train_dataloader": (LoaderTrainer, loader),
        "dataloader": (LoaderTrainer, DataLoader(loader, None)),
        "workers": (LoaderTrainer, DataLoader(loader, None, persistent_workers=True, **WORKERS)),
    }[way]
    if step:
        options["save_strategy"] = "no"
    trainer = make_trainer(kind, folder, source, **options)
    trainer.train(resume_from_checkpoint=step and f"{folder}/checkpoint-{step}")
    trainer.accelerator.wait_for_everyone()
    return trainer.model.seen


@pytest.mark.parametrize(
    ("way", "options"),
    [
        ("dataset", {}),
        ("train_dataset", {"per_device_train_batch_size": 2}),
        ("get_train_dataloader", {}),
        ("get_train_dataloader", {"gradient_accumulation_steps": 2}),
        ("dataloader", {}),
        ("workers", {}),
    ],
    ids=str,
)
def test_a_trainer_is_exact_and_resumes_at_every_step(two, numbered, tmp_path, way, options):
    dataset = numbered(60)
    whole = two(train, dataset, way, tmp_path, **options)
    assert_exact(whole, 60, 3)
    batches_in_step = options.get("gradient_accumulation_steps", 1)
    for done in range(batches_in_step, len(whole[0]) * 2 // 3 + 1, batches_in_step):
        resumed = two(train, dataset, way, tmp_path, done // batches_in_step, **options)
        assert resumed == [batches[done:] for batches in whole], done


def warnings_of_train(*arguments, **options):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        train(*arguments, save_strategy="no", **options)
    return [str(each.message) for each in given if "headrace" in str(each.message)]


def test_a_trainer_that_stacks_batches_warns_or_refuses(one, two, numbered, tmp_path):
    ((warning, *_),) = one(warnings_of_train, numbered(60), "train_dataset", tmp_path)
    assert "return the Loader from get_train_dataloader" in warning
    assert one(warnings_of_train, numbered(60), "get_train_dataloader", tmp_path) == [[]]
    with pytest.raises(ValueError, match=f"would repeat rows.*{WAY_OUT}"):
        two(train, numbered(55), "train_dataset", tmp_path)


def evaluate(dataset, folder, as_loader):
    if not as_loader:
        trainer = make_trainer(transformers.Trainer, folder, label_names=[])
        return trainer.predict(dataset).predictions[0].tolist()
    trainer = make_trainer(LoaderTrainer, folder)
    trainer.evaluate(Loader(dataset, BATCH))
    return trainer.model.seen


def test_a_trainer_evaluates_each_row_once_or_refuses(two, numbered, tmp_path):
    assert two(evaluate, numbered(61), tmp_path, False) == [list(range(61))] * 2
    assert_exact(two(evaluate, numbered(60), tmp_path, True), 60, 1)
    with pytest.raises(ValueError, match=r"headrace\.Dataset itself as eval_dataset"):
        two(evaluate, numbered(61), tmp_path, True)


def test_the_manuals_examples_learn_and_resume(tmp_path):
    def run():
        return run_page("transformers.md", tmp_path, *torchrun_arguments(2))

    first, second = run(), run()
    assert "'epoch': '2'" in first["train.py"]
    assert "finished epoch 0" in first["loop.py"]
    assert "finished epoch 0" not in second["loop.py"]
    assert "finished epoch 2" in second["loop.py"]
