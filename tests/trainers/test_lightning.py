"""headrace.torch.Loader under Lightning, on two processes."""

import copy
import itertools
import json
import re
from pathlib import Path

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.strategies import DDPStrategy
from ranks import Ranks, Relay, assert_exact, expected, run_page, srun_variables
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from headrace.torch import Loader

BATCH = 8  # 60 rows on two ranks make four steps, of which the last is short
WRAPPERS = {
    "itself": lambda loader: loader,
    "dataloader": lambda loader: DataLoader(loader, None),
    "workers": lambda loader: DataLoader(
        loader, None, num_workers=2, multiprocessing_context="fork"
    ),
    "persistent": lambda loader: DataLoader(
        loader, None, num_workers=2, multiprocessing_context="fork", persistent_workers=True
    ),
    "spawned": lambda loader: DataLoader(
        loader, None, num_workers=1, multiprocessing_context="spawn", persistent_workers=True
    ),
    "stateful": lambda loader: StatefulDataLoader(loader, None),
    "stateful workers": lambda loader: StatefulDataLoader(
        loader, None, num_workers=2, multiprocessing_context="fork"
    ),
}
CHECKPOINTS = {
    "step": {"every_n_train_steps": 1},
    "epoch": {"save_on_train_epoch_end": True},
    "validation": {"save_on_train_epoch_end": False},
}


@pytest.fixture(scope="module")
def srun():
    ranks = Ranks(srun_variables)
    yield ranks
    ranks.close()


class Recorder(lightning.LightningModule):
    save_within = checkpoint = None

    def __init__(self, dataset=None, wrapper="itself", folder=None):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.rows, self.wrapper, self.folder = dataset, wrapper, folder
        self.seen, self.validated = [], []

    def train_dataloader(self):
        return WRAPPERS[self.wrapper](Loader(self.rows, BATCH, shuffle=True))

    def training_step(self, batch):
        assert batch.indices.tolist() == batch["id"].tolist()
        if self.global_step == self.save_within:  # as SLURM's signal would, at any moment
            self.trainer.save_checkpoint(self.checkpoint)
        self.seen.append(batch["id"].tolist())
        return self.weight.sum()

    def validation_step(self, batch):
        if not self.trainer.sanity_checking:
            self.validated += batch["id"][: batch.num_rows - batch.repeats].tolist()

    def on_train_end(self):
        if self.folder:
            Path(self.folder, f"{self.global_rank}.json").write_text(json.dumps(self.seen))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def make_trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    usual = {"accelerator": "cpu", "devices": 2, "strategy": "ddp", "max_epochs": 3}
    return lightning.Trainer(**quiet | usual | {"enable_checkpointing": False} | options)


def fit(dataset, wrapper="itself", save=None, resume=None, **options):
    model = Recorder(dataset, wrapper)
    if save:
        saver = ModelCheckpoint(**save, filename="{step}", save_top_k=-1)
        options |= {"callbacks": [saver], "enable_checkpointing": True}
    validation = Loader(dataset, 30) if options.pop("validate", False) else None
    make_trainer(**options).fit(model, val_dataloaders=validation, ckpt_path=resume)
    return model.seen


def fit_made_early(dataset, folder=None, **options):
    model = Recorder(folder=folder)
    make_trainer(**options).fit(model, Loader(dataset, BATCH, shuffle=True))
    return model.seen


def test_a_loader_made_before_sruns_ranks_have_met_is_exact(srun, numbered):
    srun.close()  # so that there is no process group yet
    assert_exact(srun(fit_made_early, numbered(60)), 60, 3)


def test_a_loader_that_ddp_spawn_pickles_is_exact(numbered, tmp_path):
    parent = Ranks(lambda _rank, port: {"MASTER_PORT": port}, count=1)
    parent(fit_made_early, numbered(60), tmp_path, strategy="ddp_spawn")
    parent.close()
    assert_exact([json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)], 60, 3)


@pytest.mark.parametrize("wrapper", [name for name in WRAPPERS if name != "spawned"])
@pytest.mark.parametrize("reload", [0, 1])
@pytest.mark.parametrize("steps", [None, 2])
def test_each_epoch_has_its_own_order(srun, numbered, wrapper, reload, steps):
    dataset = numbered(60)
    seen = srun(
        fit, dataset, wrapper, limit_train_batches=steps, reload_dataloaders_every_n_epochs=reload
    )
    assert seen == expected(dataset, BATCH, 3, steps)
    if steps is None:
        assert_exact(seen, 60, 3)


def test_spawned_workers_read_for_their_parents_rank(srun, numbered):
    assert_exact(srun(fit, numbered(60), "spawned"), 60, 3)


RESUMES = [
    *((name, "step", {}) for name in ("itself", "dataloader", "persistent", "stateful")),
    *((name, "epoch", {}) for name in ("itself", "workers", "stateful workers")),
    *(
        (name, *case)
        for name in ("itself", "workers")
        for case in [
            ("step", {"limit_train_batches": 3}),
            ("step", {"reload_dataloaders_every_n_epochs": 1}),
            ("step", {"validate": True}),
            ("step", {"accumulate_grad_batches": 2}),
            ("step", {"max_epochs": None, "max_steps": 12}),
            ("epoch", {"validate": True, "reload_dataloaders_every_n_epochs": 1}),
            ("validation", {"validate": True, "val_check_interval": 2}),
        ]
    ),
]


@pytest.mark.parametrize(("wrapper", "kind", "options"), RESUMES, ids=str)
def test_a_run_resumed_from_any_checkpoint_sees_what_an_unbroken_one_does(
    srun, numbered, tmp_path, wrapper, kind, options
):
    dataset = numbered(60)
    whole = srun(fit, dataset, wrapper, {**CHECKPOINTS[kind], "dirpath": tmp_path}, **options)
    assert whole == expected(dataset, BATCH, 3, options.get("limit_train_batches"))
    checkpoints = {int(re.findall(r"\d+", path.name)[0]): path for path in tmp_path.glob("*.ckpt")}
    assert len(checkpoints) >= 3
    for step, path in sorted(checkpoints.items())[: len(checkpoints) * 2 // 3]:
        done = step * options.get("accumulate_grad_batches", 1)
        resumed = srun(fit, dataset, wrapper, resume=path, **options)
        assert resumed == [batches[done:] for batches in whole], step


def fit_saving_within(dataset, wrapper, step, checkpoint):
    model = Recorder(dataset, wrapper)
    model.save_within, model.checkpoint = step, checkpoint
    make_trainer().fit(model)
    return model.seen


@pytest.mark.parametrize("wrapper", ["itself", "workers"])
@pytest.mark.parametrize("step", [0, 1, 3, 4, 7])
def test_a_step_that_a_checkpoint_interrupts_is_taken_again(
    srun, numbered, tmp_path, wrapper, step
):
    dataset = numbered(60)
    whole = srun(fit_saving_within, dataset, wrapper, step, tmp_path / "a.ckpt")
    resumed = srun(fit, dataset, wrapper, resume=tmp_path / "a.ckpt")
    assert resumed == [batches[step:] for batches in whole]


def fit_twice(dataset, wrapper, folder, resume=None):
    loader, model = Loader(dataset, BATCH, shuffle=True, epoch=1), Recorder()
    if not resume:
        make_trainer(max_epochs=1).fit(model, WRAPPERS[wrapper](loader))
    saver = ModelCheckpoint(folder, "{step}", every_n_train_steps=1, save_top_k=-1)
    trainer = make_trainer(max_epochs=2, callbacks=[saver], enable_checkpointing=True)
    trainer.fit(model, WRAPPERS[wrapper](loader), ckpt_path=resume)
    return model.seen


@pytest.mark.parametrize("wrapper", ["itself", "dataloader"])
def test_a_fit_goes_on_from_the_loaders_own_epoch(srun, numbered, tmp_path, wrapper):
    dataset = numbered(60)
    whole = [batches[4:] for batches in expected(dataset, BATCH, 4)]
    assert srun(fit_twice, dataset, wrapper, tmp_path) == whole
    if wrapper == "itself":
        resumed = srun(fit_twice, dataset, wrapper, tmp_path, tmp_path / "step=2.ckpt")
        assert resumed == [batches[6:] for batches in whole]


def fit_through_relay(dataset):
    model, loader = Recorder(), Loader(dataset, BATCH, shuffle=True)
    make_trainer(limit_train_batches=2).fit(model, DataLoader(Relay(loader), None))
    return model.seen


def loop_with_fabric(dataset, wrapper):
    fabric = lightning.Fabric(accelerator="cpu", devices=2, strategy="ddp")
    fabric.launch()
    batches = fabric.setup_dataloaders(WRAPPERS[wrapper](Loader(dataset, BATCH, shuffle=True)))
    return [batch["id"].tolist() for _ in range(3) for batch in itertools.islice(batches, 2)]


def test_a_wrapper_that_hides_the_epoch_still_gets_a_new_order_in_each(srun, numbered):
    dataset = numbered(60)
    assert srun(fit_through_relay, dataset) == expected(dataset, BATCH, 3, 2)
    for wrapper in ("dataloader", "workers"):
        assert srun(loop_with_fabric, dataset, wrapper) == expected(dataset, BATCH, 3, 2)


def batches_in_epochs(folder, resume=None):
    epochs = []
    model = Recorder()
    model.training_step = lambda *_: epochs.append(model.current_epoch) or model.weight.sum()
    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1)
    options = {"callbacks": [saver], "enable_checkpointing": True, "max_steps": 9}
    make_trainer(max_epochs=None, **options).fit(model, DataLoader(range(8)), ckpt_path=resume)
    return [epochs.count(epoch) for epoch in sorted(set(epochs))]


def test_with_max_steps_lightning_cuts_the_epoch_after_any_loaders_resume_short(srun, tmp_path):
    """The manual says so. This fails once Lightning has mended it."""
    assert srun(batches_in_epochs, tmp_path)[0] == [4, 4, 1]
    assert srun(batches_in_epochs, tmp_path, tmp_path / "step=4.ckpt")[0] == [1, 4]


def test_stateful_workers_resume_within_an_epoch_and_refuse_its_last_step(srun, numbered, tmp_path):
    dataset, wrapper = numbered(60), "stateful workers"
    whole = srun(fit, dataset, wrapper, {**CHECKPOINTS["step"], "dirpath": tmp_path})
    resumed = srun(fit, dataset, wrapper, resume=tmp_path / "step=6.ckpt")
    assert resumed == [batches[6:] for batches in whole]
    with pytest.raises(RuntimeError, match=r"headrace\.torch\.Loader in a plain DataLoader"):
        srun(fit, dataset, wrapper, resume=tmp_path / "step=4.ckpt")


def validate(dataset, wrapper, precision):
    model = Recorder(dataset)
    loader = WRAPPERS[wrapper](Loader(dataset, 5))
    trainer = make_trainer(max_epochs=2, precision=precision)
    trainer.fit(model, val_dataloaders=loader)
    trainer.validate(model, loader, verbose=False)
    return model.validated


@pytest.mark.parametrize("wrapper", ["itself", "workers"])
@pytest.mark.parametrize("precision", ["32-true", "bf16-true"])  # the second rebuilds each batch
def test_validation_counts_each_row_once(srun, numbered, wrapper, precision):
    first, second = srun(validate, numbered(61, ragged=True), wrapper, precision)
    assert sorted(first + second) == sorted([*range(61)] * 3)


def test_overfitting_repeats_the_same_batches(srun, numbered):
    dataset = numbered(60)
    for batches, first in zip(
        srun(fit, dataset, overfit_batches=2), expected(dataset, BATCH, 1, 2), strict=True
    ):
        assert batches == first * 3


class OneReplica(DDPStrategy):
    """Like a strategy for tensor parallelism, whose processes all need the same batch."""

    @property
    def distributed_sampler_kwargs(self):
        return {"num_replicas": 1, "rank": 0}


def fit_one_replica(dataset):
    return fit(dataset, strategy=OneReplica())


def test_the_place_is_that_among_lightnings_replicas(srun, numbered):
    dataset = numbered(60)
    alone = expected(dataset, BATCH, 3, world_size=1) * 2
    assert srun(fit_one_replica, dataset) == alone


def test_lightning_moves_every_column_and_keeps_the_attributes(numbered):
    batch = Loader(numbered(9, ragged=True), 3, epoch=2)[1]
    moved = lightning.pytorch.utilities.move_data_to_device(copy.copy(batch), "meta")
    assert all(t.is_meta for t in (moved["id"], moved["list"].values, moved["list"].padded()))
    assert (moved.epoch, moved.repeats, moved.indices.tolist()) == (2, 0, [3, 4, 5])


def test_the_manuals_example_learns_and_resumes(tmp_path):
    assert "validated 101 rows: 1.00" in run_page("lightning.md", tmp_path)["train.py"]
    assert "validated" not in run_page("lightning.md", tmp_path)["train.py"]  # nothing is left
