"""Times the CPU's loader at 1 to 16 threads. It needs no GPU, only a host with that many cores."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import headrace as hr

sys.path.append(str(Path(__file__).parents[1]))
from measure import Table, rates, times
from workloads import CLICKS, TOKENS

THREADS = (1, 2, 4, 8, 16)
COPIES = 5  # of each file in an epoch, so that starting the threads counts for little
PHOTOS = 1000

Job = Callable[[int], hr.Loader]


def jobs(folder: Path) -> dict[str, Job]:
    def reading(path: Path, size: int, shuffle: bool) -> Job:
        return lambda threads: hr.open([path] * COPIES, threads=threads).batches(
            size, shuffle=shuffle
        )

    found = {}
    for workload in (CLICKS, TOKENS):
        name, size = workload.name, workload.batch_size
        records, pack = folder / f"{name}.tfrecord", folder / f"{name}.hrp"
        hr.convert(workload.generate(workload.rows, np.random.default_rng(0)), records)
        hr.convert(records, pack)
        found[f"parse `{name}`"] = reading(records, size, False)
        found[f"shuffled `{name}`, from the TFRecord"] = reading(records, size, True)
        found[f"shuffled `{name}`, from a pack"] = reading(pack, size, True)

    files = sorted(Path(os.environ["HEADRACE_CORPUS"]).glob("photos/*/*.jpg"))
    photos = folder / "photos.tfrecord"
    hr.convert(({"image": files[i % len(files)].read_bytes()} for i in range(PHOTOS)), photos)
    found["random crops of `photos`"] = lambda threads: (
        hr.open([photos] * COPIES, threads=threads)
        .images("image", 224, crop="random", flip=True)
        .batches(64, shuffle=True)
    )
    return found


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    cores = len(os.sched_getaffinity(0))
    counts = [threads for threads in THREADS if threads <= cores]
    table = []
    for name, job in jobs(folder).items():
        epochs = {
            str(threads): lambda job=job, threads=threads: sum(
                batch.num_rows for batch in job(threads)
            )
            for threads in counts
        }
        one, *others = rates(epochs, epochs[str(counts[-1])](), rounds=3).values()
        table.append([name, f"{one:,.0f}", *(times(speed / one) for speed in others)])
    header = ["work", "rows/s on one thread", *(f"{threads} threads" for threads in counts[1:])]
    print(Table("scaling-by-threads", f"By threads, on {cores} cores", header, table))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
