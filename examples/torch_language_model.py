"""Trains a small language model on windows of Megatron tokens, and resumes on any number of ranks.

torchrun --nproc-per-node 2 examples/torch_language_model.py PREFIX checkpoint.pt --steps 100
torchrun --nproc-per-node 1 examples/torch_language_model.py PREFIX checkpoint.pt --steps 100
"""

import argparse
import itertools
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn  # a later import would keep the process group for ever
from torch import nn

import headrace as hr
from headrace.torch import Loader

CONTEXT, WIDTH, GLOBAL_BATCH = 16, 32, 12


class Model(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, WIDTH)
        self.recurrence = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.head = nn.Linear(WIDTH, vocabulary)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.recurrence(self.embedding(tokens))[0])


parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("checkpoint", type=Path)
parser.add_argument("--steps", type=int, default=100, help="how many more to take")
parser.add_argument("--vocabulary", type=int, default=50257)
arguments = parser.parse_args()

dist.init_process_group("gloo")
ranks = dist.get_world_size()
if GLOBAL_BATCH % ranks:
    parser.error(f"{ranks} ranks cannot share a batch of {GLOBAL_BATCH}")

# A window has one more token than the context: the last target.
windows = hr.open(arguments.data).windows("tokens", CONTEXT + 1, stride=CONTEXT)
loader = Loader(windows, GLOBAL_BATCH // ranks, shuffle=True, seed=0, drop_last=True)

torch.manual_seed(0)
model = nn.parallel.DistributedDataParallel(Model(arguments.vocabulary))
optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
parts = {"model": model.module, "optimizer": optimizer, "loader": loader}
if arguments.checkpoint.exists():
    for name, state in torch.load(arguments.checkpoint).items():
        parts[name].load_state_dict(state)

epochs = itertools.chain.from_iterable(itertools.repeat(loader))
for batch in itertools.islice(epochs, arguments.steps):
    tokens = batch["tokens"].long()  # an embedding takes no uint16
    loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

    reports = [None] * ranks
    dist.all_gather_object(reports, (loss.item(), batch.indices.tolist()))
    if dist.get_rank() == 0:
        losses, indices = zip(*reports, strict=True)
        seen, mean = sorted(itertools.chain(*indices)), sum(losses) / ranks
        print(f"epoch {batch.epoch} step {batch.step}: windows {seen}, loss {mean:.4f}")

if dist.get_rank() == 0:  # the loader's state is the same on every rank
    partial = arguments.checkpoint.with_suffix(".partial")
    torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
    partial.replace(arguments.checkpoint)
dist.barrier()
del model  # it holds the process group, whose threads can abort a process that is exiting
dist.destroy_process_group()
