import numpy as np
import pytest

import headrace as hr
from support import plain, reads_during, write

ROWS = 30_001


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(0)
    records = (
        {
            "id": i,
            "pair": [i, -i],
            "noise": rng.bytes(1000),
            "tags": [b"tag"] * (1 + i % 3) if i % 5 else None,
        }
        for i in range(ROWS)
    )
    return write(tmp_path_factory.mktemp("data") / "a.tfrecord", records)


@pytest.fixture(scope="module")
def gzipped(path):
    return hr.convert(path, path.with_name("a.tfrecord.gz"))[0]


def order(loader):
    return np.concatenate([batch["id"] for batch in loader]).tolist()


@pytest.mark.parametrize("world_size", [1, 2, 5])
@pytest.mark.parametrize(("rows", "block_size"), [(0, None), (7, 100), (1000, 7), (ROWS, None)])
def test_each_row_comes_once_in_the_same_global_order(path, rows, block_size, world_size):
    dataset = hr.open(path, columns=["id"])[:rows]
    options = {"shuffle": "blocks", "seed": 1, "block_size": block_size}
    positions = np.full(rows, -1)
    for rank in range(world_size):
        loader = dataset.batches(50, rank=rank, world_size=world_size, **options)
        batches = [batch["id"] for batch in loader]
        assert len(batches) == len(loader) == -(-rows // (50 * world_size))
        positions[rank::world_size] = np.concatenate([*batches, []])
    assert sorted(positions) == list(range(rows))
    assert rows == 0 or positions.tolist() == dataset.batches(rows, **options)[0]["id"].tolist()


def test_batches_are_the_same_from_any_format_and_read_alone(path, gzipped):
    options = {"shuffle": "blocks", "remainder": "pad"}
    direct = hr.open(path).batches(999, **options)
    for dataset in (hr.open(gzipped), hr.open(path, threads=1), hr.open(path).cache("ram")):
        for batch in dataset.batches(999, **options):
            expected = direct[batch.step]
            assert (plain(batch.indices), batch.repeats) == (
                plain(expected.indices),
                expected.repeats,
            )
            assert all(batch[name].tolist() == expected[name].tolist() for name in expected)


def test_every_batch_draws_on_all_of_the_data_and_epochs_differ(path):
    loader = hr.open(path, columns=["id"]).batches(256, shuffle="blocks")
    assert min(len(set(batch["id"] * 10 // ROWS)) for batch in list(loader)[:-1]) == 10
    first, second = order(loader), order(loader)
    assert len(set(first[:3000]) & set(second[:3000])) < 750


@pytest.mark.parametrize("world_size", [1, 4, 6])
def test_a_rank_reads_only_its_own_share_and_in_large_reads(path, world_size):
    dataset = hr.open(path)
    loader = dataset.batches(64, shuffle="blocks", block_size=100, world_size=world_size)
    len(loader)
    size, calls = reads_during(lambda: order(loader))
    assert size == pytest.approx(path.stat().st_size / world_size, rel=0.02)
    assert calls < ROWS / world_size / 10


def test_a_compressed_file_is_inflated_few_times_over(gzipped):
    loader = hr.open(gzipped).batches(64, shuffle="blocks", block_size=2000, world_size=2)
    len(loader)
    assert reads_during(lambda: order(loader))[0] < 3 * gzipped.stat().st_size


def test_a_full_shuffle_of_a_compressed_file_warns_once_and_names_the_remedies(gzipped):
    with pytest.warns(UserWarning, match=r'shuffle="blocks", cache\(\).* a pack') as caught:
        loader = hr.open(gzipped)[:20].batches(8, shuffle=True)
    assert (len(caught), caught[0].filename) == (1, __file__)
    assert sorted(order(loader)) == sorted(order(loader)) == list(range(20))


def test_damage_is_raised_at_the_step_that_has_the_row(tmp_path):
    path = write(tmp_path / "a", ({"id": i} for i in range(100, 120)), atomic=False)
    loader = hr.open(path).batches(1, shuffle="blocks")
    row = int(loader[13].indices[0])
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 20 * row + 14)
        file.write(b"\xff")
    steps = []
    with pytest.raises(hr.DataError, match=f"record {row} "):
        steps.extend(batch.step for batch in loader)
    assert steps == list(range(13))
    assert loader.state_dict()["position"] == 13


def test_the_order_never_changes(path):
    dataset = hr.open(path, columns=["id"])
    loader = dataset.batches(4, shuffle="blocks", seed=7, epoch=1)
    assert [loader[step].indices.tolist() for step in (0, 48, 7000)] == [
        [15154, 11625, 2434, 26322],
        [15155, 11626, 2435, 26323],
        [20605, 25169, 13716, 1788],
    ]


@pytest.mark.parametrize(
    "options", [{"shuffle": "block"}, {"block_size": 8}, {"shuffle": "blocks", "block_size": 0}]
)
def test_a_wrong_option_is_named(path, options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        hr.open(path).batches(8, **options)
