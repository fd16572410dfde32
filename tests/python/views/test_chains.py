"""Random chains of all the views, beside plain lists.

Where a view picks rows at random, the lists follow the row numbers that the same view picks from a
table of row numbers. The other tests here check those numbers.
"""

import itertools
import pickle
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import headrace as hr
from support import rows
from view_models import positions_of, steps_of, windows_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCHEMA = {
    "id": hr.Feature("int64"),
    "a": hr.Feature("int64", (None,)),
    "b": hr.Feature("int64", (None,)),
}
MOST_ROWS = 150


@dataclass
class Chain:
    dataset: hr.Dataset
    at: Callable[[int], list[dict]]  # the rows of an epoch
    moves: bool = False


def fixed(dataset, expected):
    return Chain(dataset, lambda epoch: expected)


class Chains:
    def __init__(self, folder, seed):
        self.random, self.trail = random.Random(seed), []
        self.paths = (folder / str(number) for number in itertools.count())
        numbers = ({"id": i} for i in range(10_000))
        self.numbers = hr.open(hr.convert(numbers, folder / "numbers.hrp"))

    def source(self):
        draw = self.random.randint
        lists = [[draw(1, 999) for _ in range(draw(0, 9))] for _ in range(draw(4, 40))]
        expected = [{"id": draw(0, 5), "a": a, "b": [-x for x in a]} for a in lists]
        path = next(self.paths).with_suffix(self.random.choice([".hrp", ".tfrecord", ".rec"]))
        paths = hr.convert(expected, path, schema=SCHEMA, shards=draw(1, 3))
        return fixed(hr.open(paths, schema=SCHEMA, threads=draw(1, 3)), expected)

    def make(self, depth):
        chain = self.source()
        for _ in range(depth):
            view = self.random.choice(ANY_ROWS if chain.moves else ANY_ROWS + FIXED_ROWS)
            self.trail.append(view.__name__)
            longer = view(self, chain)
            if len(longer.dataset) > MOST_ROWS:
                longer = self.picked(longer, lambda dataset: dataset[:MOST_ROWS])
            if len(longer.dataset) >= 2:
                chain = longer
        return chain

    def picked(self, chain, pick, moves=False):
        numbers = pick(self.numbers[: len(chain.dataset)])

        def at(epoch):
            base = chain.at(epoch)
            return [base[i] for i in numbers.at_epoch(epoch)["id"]]

        return Chain(pick(chain.dataset), at, chain.moves or moves)

    def with_ids(self, dataset, expected):
        """Gives a view of sequences the columns that the next view expects."""
        ids = [self.random.randint(0, 5) for _ in expected]
        dataset = dataset.select_columns(["a", "b"]).with_columns({"id": np.array(ids, "int64")})
        return fixed(
            dataset.select_columns(SCHEMA),
            [{"id": i, "a": row["a"], "b": row["b"]} for i, row in zip(ids, expected, strict=True)],
        )

    def slice(self, chain):
        part = slice(self.random.randint(0, 3), None, self.random.choice([1, 2]))
        part = self.random.choice([part, slice(None, None, -1)])
        return Chain(chain.dataset[part], lambda epoch: chain.at(epoch)[part], chain.moves)

    def select(self, chain):
        chosen = self.random.choices(range(len(chain.dataset)), k=20)
        return self.picked(chain, lambda dataset: dataset.select(chosen))

    def shuffle(self, chain):
        seed = self.random.randrange(99)
        return self.picked(chain, lambda dataset: dataset.shuffle(seed))

    def concat(self, chain):
        other = self.make(1)
        return Chain(
            hr.concat([chain.dataset, other.dataset]),
            lambda epoch: chain.at(epoch) + other.at(epoch),
            chain.moves or other.moves,
        )

    def mix(self, chain):
        other, advance = self.make(1), self.random.random() < 0.5
        if any(c.moves and len(c.dataset) > taken for c, taken in [(chain, 20), (other, 10)]):
            advance = False
        options = {"length": 30, "seed": self.random.randrange(99), "advance": advance}
        first, total = len(chain.dataset), len(chain.dataset) + len(other.dataset)
        numbers = hr.mix([self.numbers[:first], self.numbers[first:total]], [2, 1], **options)

        def at(epoch):
            both = chain.at(epoch) + other.at(epoch)
            return [both[i] for i in numbers.at_epoch(epoch)["id"]]

        mixed = hr.mix([chain.dataset, other.dataset], [2, 1], source_column="from", **options)
        return Chain(mixed.select_columns(SCHEMA), at, advance or chain.moves or other.moves)

    def rename(self, chain):
        def at(epoch):
            return [{**row, "a": row["b"], "b": row["a"]} for row in chain.at(epoch)]

        return Chain(chain.dataset.rename({"a": "b", "b": "a"}), at, chain.moves)

    def with_columns(self, chain):
        left, right = chain.dataset.select_columns(["b"]), chain.dataset.select_columns(["a", "id"])
        return Chain(left.with_columns(right), chain.at, chain.moves)

    def at_epoch(self, chain):
        return fixed(chain.dataset.at_epoch(3), chain.at(3))

    def cache(self, chain):
        memory = self.random.choice(["ram", next(self.paths)])
        return fixed(chain.dataset.cache(memory), chain.at(0))

    def map(self, chain):
        def add_one(batch):
            return {"id": batch["id"], "a": [a + 1 for a in batch["a"]], "b": batch["b"]}

        mapped = chain.dataset.map(add_one, next(self.paths), batch_size=7)
        return fixed(mapped, [{**row, "a": [x + 1 for x in row["a"]]} for row in chain.at(0)])

    def sample(self, chain):
        weights = [self.random.random() for _ in range(len(chain.dataset))]
        return self.picked(chain, lambda dataset: dataset.sample(weights, length=25), moves=True)

    def train_test_split(self, chain):
        side = self.random.randrange(2)
        return self.picked(chain, lambda dataset: dataset.train_test_split(0.4, seed=5)[side])

    def filter(self, chain):
        kept = chain.dataset.filter(lambda batch: batch["id"] != 2, columns=["id"])
        return fixed(kept, [row for row in chain.at(0) if row["id"] != 2])

    def images(self, chain):
        pixels = np.arange(len(chain.dataset) * 6).astype("uint8").reshape(-1, 1, 2, 3)
        view = chain.dataset.with_columns({"image": pixels}).images("image", flip=True, seed=1)
        for found, own in zip(view["image"], pixels, strict=True):
            assert np.asarray(found).tolist() in (own.tolist(), own[:, ::-1].tolist())
        return fixed(view.select_columns(SCHEMA), chain.at(0))

    def windows(self, chain):
        grid = self.random.randint(2, 12), self.random.randint(1, 12)
        eos, document = self.random.choice([None, 1000]), self.random.choice([None, "id"])

        def of_column(name):
            documents = [row[name] for row in chain.at(0)]
            if document:
                runs = itertools.groupby(filter(lambda row: row[name], chain.at(0)), id_of)
                documents = [[x for row in run for x in row[name]] for _, run in runs]
            return windows_of(documents, *grid, eos)

        expected = of_column("a")
        for row, other in zip(expected, of_column("b"), strict=True):
            row["a"], row["b"] = row.pop("values"), other["values"]
        view = chain.dataset.windows(["a", "b"], *grid, document=document, eos=eos, positions=True)
        check_splits(view, expected, 3)
        return self.with_ids(view, expected)

    def pack_sequences(self, chain):
        length, tail = self.random.randint(5, 20), self.random.choice([[], [1000]])
        options = {"too_long": "truncate", "eos": tail[0] if tail else None, "fill": {"b": 7}}
        view = chain.dataset.pack_sequences(["a", "b"], length, **options)
        base, plan, expected = chain.at(0), view["rows"].tolist(), []
        assert sorted(itertools.chain(*plan)) == [
            i for i, row in enumerate(base) if row["a"] + tail
        ]
        for numbers in plan:
            row = {"rows": numbers}
            for name, fill in (("a", 0), ("b", 7)):
                pieces = [(base[i][name] + tail)[:length] for i in numbers]
                row[name] = [*itertools.chain(*pieces), *[fill] * length][:length]
            expected.append(row | positions_of(list(map(len, pieces)), length))
        check_splits(view, expected, 2)
        return self.with_ids(view, expected)

    def steps_in_rows(self, chain):
        offsets = dict.fromkeys("ab", self.random.choices(range(-4, 5), k=3))
        episodes = [
            [{"id": row["id"], "a": a, "b": b} for a, b in zip(row["a"], row["b"], strict=True)]
            for row in chain.at(0)
        ]
        view, expected = chain.dataset.steps(offsets), steps_of(episodes, offsets)
        check_splits(view, expected, 2)
        return self.with_ids(view, expected)

    def steps_in_runs(self, chain):
        offsets = {"a": [self.random.randint(-2, 2), 0], "id": [1]}
        episodes = [list(run) for _, run in itertools.groupby(chain.at(0), id_of)]
        view, expected = chain.dataset.steps(offsets, episode="id"), steps_of(episodes, offsets)
        check_splits(view, expected, 2)
        kept = view.select_columns(["b"]).with_columns(chain.dataset.select_columns(["id", "a"]))
        return fixed(kept, chain.at(0))


def views(names):
    return [getattr(Chains, name) for name in names.split()]


ANY_ROWS = views("slice select shuffle concat mix rename with_columns at_epoch cache map")
FIXED_ROWS = views(
    "sample train_test_split filter images windows pack_sequences steps_in_rows steps_in_runs"
)


def id_of(row):
    return row["id"]


def repickled(value):
    return pickle.loads(pickle.dumps(value))


def check_splits(dataset, expected, count):
    assert [row for piece in dataset.splits(count) for row in rows(repickled(piece))] == expected


def read_on_ranks(dataset, expected, world_size, state=None, steps=None):
    """The numbers of the rows that all ranks read in epoch 2, and their state after that."""
    numbers = []
    for rank in range(world_size):
        place = {"rank": rank, "world_size": world_size}
        loader = repickled(dataset).batches(1 + world_size, shuffle=True, epoch=2, **place)
        if state:
            loader.load_state_dict(state)
        for batch in itertools.islice(loader, steps):
            for name in SCHEMA:
                assert batch[name].tolist() == [expected[i][name] for i in batch.indices]
            numbers += batch.indices.tolist()
    return numbers, loader.state_dict()


@pytest.mark.parametrize("seed", range(60))
def test_a_chain_of_views_reads_splits_pickles_and_resumes_as_lists_do(tmp_path, seed):
    chains = Chains(tmp_path, seed)
    chain = chains.make(depth=5)
    print(chains.trail)
    assert rows(chain.dataset) == chain.at(0)
    check_splits(chain.dataset, chain.at(0), chains.random.randint(1, 5))

    before, after = chains.random.sample([1, 2, 3], 2)
    steps = (len(chain.dataset) - 1) // (2 * before * (1 + before))
    head, state = read_on_ranks(chain.dataset, chain.at(2), before, steps=steps)
    tail, _ = read_on_ranks(chain.dataset, chain.at(2), after, state)
    assert sorted(head + tail) == list(range(len(chain.dataset)))
