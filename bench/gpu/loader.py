"""Times shuffled token batches into PyTorch: from GPU memory, and from the CPU with an upload."""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

import headrace as hr

TOTAL_BYTES = 1 << 30
LENGTH = 2048


def write_tokens(folder):
    """The corpus's prose, repeated, as a Megatron file of int32."""
    columns = Path(os.environ["HEADRACE_CORPUS"], "columns")
    tokens = np.load(columns / "tokens-prose-cl100k.values.npy").astype(np.int32)
    documents = np.split(tokens, np.load(columns / "tokens-prose-cl100k.offsets.npy")[1:-1])
    repeats = -(-TOTAL_BYTES // tokens.nbytes)
    hr.convert(({"tokens": own} for own in documents), folder / "once.hrp")
    schema = {"tokens": hr.Feature("int32", (None,))}
    hr.convert(hr.open([folder / "once.hrp"] * repeats, schema=schema), folder / "tokens.bin")
    return hr.open(folder / "tokens.bin", columns=["tokens"])


def straight(array):
    return torch.from_numpy(array).cuda()


def pinned(array):
    return torch.from_numpy(array).pin_memory().cuda(non_blocking=True)


def rate(dataset, batch_size, to_tensor):
    """GB of tokens a second: the median of three epochs, or of a second of each."""
    loader = dataset.windows("tokens", LENGTH).batches(batch_size, shuffle=True, remainder="drop")
    rates = []
    for _ in range(4):
        start, steps = time.perf_counter(), 0
        for batch in loader:
            tensor = to_tensor(batch["tokens"])
            steps += 1
            if time.perf_counter() - start > 1:
                break
        torch.cuda.synchronize()
        rates.append(steps * tensor.nbytes / (time.perf_counter() - start) / 1e9)
    expected = dataset.windows("tokens", LENGTH)[int(batch.indices[-1])]["tokens"]
    assert tensor[-1].tolist() == expected.tolist()
    return statistics.median(rates[1:])


def main(folder):
    folder.mkdir(parents=True)
    files = write_tokens(folder)
    in_ram = files.cache("ram")
    torch.zeros(1, device="cuda")
    free, start = torch.cuda.mem_get_info()[0], time.perf_counter()
    on_gpu = files.cache("cuda")
    seconds, taken = time.perf_counter() - start, free - torch.cuda.mem_get_info()[0]
    print(f"Caching took {seconds:.1f} s and {taken / 1e6:.0f} MB of GPU memory.")
    print(f"The CPU has {len(os.sched_getaffinity(0))} cores.\n")
    print('| Batch | `cache("ram")` | Megatron file | `cache("cuda")` | To "ram" | To the file |')
    print("|---|--:|--:|--:|--:|--:|")
    for size in (8, 64, 256, 1024, 4096):
        ram, file = (
            max(rate(dataset, size, upload) for upload in (straight, pinned))
            for dataset in (in_ram, files)
        )
        gpu = rate(on_gpu, size, torch.from_dlpack)
        figures = f"{ram:.1f} | {file:.1f} | {gpu:.1f} | {gpu / ram:.1f}x | {gpu / file:.1f}x"
        print(f"| {size} x {LENGTH} | {figures} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
