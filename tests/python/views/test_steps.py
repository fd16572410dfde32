"""Dataset.steps, beside plain loops and NumPy."""

import io
import pickle

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import headrace as hr
from support import corpus, reads_during, rows
from view_models import steps_of

WHOLE_EPISODES = r"whole episode for each step .* cache\(\)"
IMAGE, ACTION = "steps/observation/image_0", "steps/action"


def neighbours(steps, offsets):
    """The clamped places of each step's neighbours in an episode, and which are real."""
    places = np.arange(steps)[:, None] + np.array(offsets)
    return places.clip(0, steps - 1), (places >= 0) & (places < steps)


@pytest.mark.parametrize("source", ["records", "cache"])
def test_steps_of_a_real_rlds_folder_equal_numpys(source):
    episodes = hr.open(corpus("tfrecord/rlds-bridge"))
    offsets = {IMAGE: [-1, 0], ACTION: range(4), "steps/is_last": [99, -99]}
    if source == "records":
        with pytest.warns(UserWarning, match=WHOLE_EPISODES) as warned:
            steps = episodes.steps(offsets).shuffle().images(IMAGE)
        assert len(warned) == 1
    else:
        steps = episodes.cache("ram").steps(offsets).shuffle().images(IMAGE)

    expected = {name: [] for name in steps.schema}
    for episode in episodes:
        count = len(episode[ACTION])
        episode[IMAGE] = np.stack([Image.open(io.BytesIO(file)) for file in episode[IMAGE]])
        for name, value in episode.items():
            if name in offsets:
                places, is_real = neighbours(count, offsets[name])
                expected[name] += value[places].tolist()
                expected[f"{name}_mask"] += is_real.tolist()
            else:
                expected[name] += list(value) if name.startswith("steps/") else [value] * count
    assert len(steps) == 250
    order = np.concatenate([batch.indices for batch in steps.batches(250, shuffle=True)])
    for name, values in expected.items():
        found = steps[name].tolist()
        assert all(np.array_equal(found[i], values[row]) for i, row in enumerate(order)), name


def test_steps_of_a_real_lerobot_episode_equal_numpys(tmp_path):
    file = corpus("huggingface/arrow/lerobot-pusht/data-00000-of-00001.arrow")
    frames = pa.ipc.open_stream(file).read_all()
    # The file has one episode, so a part of it stands for a second.
    second = frames[:9].set_column(3, "episode_index", pa.array([1] * 9))
    dataset = hr.open(hr.convert(pa.concat_tables([frames, second]), tmp_path / "pusht.hrp"))
    offsets = {"observation.image.bytes": [-1, 0], "action": range(-1, 15)}
    steps = dataset.steps(offsets, episode="episode_index")

    flat = frames.flatten()
    for name, own in offsets.items():
        values = np.array(flat[name].to_pylist(), object)
        places, is_real = map(
            np.concatenate, zip(neighbours(161, own), neighbours(9, own), strict=True)
        )
        assert steps[name].tolist() == values[places].tolist()
        assert np.array_equal(steps[f"{name}_mask"], is_real)
    assert steps["frame_index"].tolist() == [*range(161), *range(9)]
    assert steps.images("observation.image.bytes", 32)[0]["observation.image.bytes"].shape == (
        (2, 32, 32, 3)
    )


def every_kind(episode, step):
    number = 10 * episode + step
    return {
        "number": number,
        "vector": [number, -number],
        "list": [number] * (step % 3),
        "text": str(number),
        "texts": ["a" * step, "b"],
    }


LENGTHS = [3, 1, 0, 6, 2]
EPISODES = [[every_kind(e, step) for step in range(n)] for e, n in enumerate(LENGTHS)]
OFFSETS = [{}, {"number": [2, -1, 0, 0]}, {name: [-1, 0, 1] for name in every_kind(0, 0)}]


@pytest.mark.parametrize("offsets", OFFSETS[1:])
@pytest.mark.parametrize("view", [lambda ds: ds, lambda ds: hr.concat([ds[:2], ds[2:]])])
def test_episodes_as_rows_give_steps_of_every_kind_of_column(table, offsets, view):
    records = [
        {"task": [e] * 5, **{name: [step[name] for step in episode] for name in every_kind(0, 0)}}
        for e, episode in enumerate(EPISODES)
    ]
    schema = {
        "task": hr.Feature("int64", (5,)),
        "number": hr.Feature("int64", (None,)),
        "vector": hr.Feature("int64", (None, 2)),
        "list": hr.Feature("int64", (None, None)),
        "text": hr.Feature("string", (None,)),
        "texts": hr.Feature("string", (None, 2)),
    }
    steps = view(table(records, schema=schema)).steps(offsets)
    with_task = [[{**step, "task": [e] * 5} for step in own] for e, own in enumerate(EPISODES)]
    expected = steps_of(with_task, offsets)
    assert rows(pickle.loads(pickle.dumps(steps))) == expected
    assert rows(steps.select([11, 0, 3, 3])) == [expected[i] for i in (11, 0, 3, 3)]
    for name in steps.schema:
        assert steps[name].tolist() == [row[name] for row in expected]


@pytest.mark.parametrize("offsets", OFFSETS)
def test_episodes_as_runs_give_steps_of_every_kind_of_column(table, offsets):
    named = [[{**step, "of": "ab"[e % 3 % 2]} for step in own] for e, own in enumerate(EPISODES)]
    steps = table(step for episode in named for step in episode).steps(offsets, episode="of")
    assert rows(pickle.loads(pickle.dumps(steps))) == steps_of(named, offsets)


@pytest.mark.parametrize("extension", ["hrp", "tfrecord"])
@pytest.mark.filterwarnings("ignore:steps must read")
def test_an_episode_that_lacks_a_column_has_it_missing_and_masked(table, extension):
    episodes = [([1, 2], [5, 6]), ([3], None), ([4], [7])]
    records = ({"steps/act": act, "wrist": wrist} for act, wrist in episodes)
    steps = table(records, extension).steps({"wrist": [0, 1]})
    assert steps["wrist"].tolist() == [[5, 6], [6, 6], None, [7, 7]]
    assert steps["wrist_mask"].astype(int).tolist() == [[1, 1], [1, 0], [0, 0], [1, 0]]


def test_a_missing_value_in_a_run_is_masked(table):
    steps = table({"of": 0, "force": force} for force in (1, None, 3)).steps(
        {"force": [0, 1]}, episode="of"
    )
    assert steps["force"].tolist() == [[1, 0], [0, 3], [3, 3]]
    assert steps["force_mask"].tolist() == [[True, False], [False, True], [True, False]]


def test_a_step_from_a_pack_reads_only_its_own_values(tmp_path):
    random = np.random.default_rng(0)
    records = (
        {"frames": [random.bytes(20_000) for _ in range(200)], "act": random.random((200, 4096))}
        for _ in range(2)
    )
    path = hr.convert(records, tmp_path / "a.hrp")
    steps = hr.open(path, mmap=False).steps({"frames": [-1, 0]})
    steps[0]
    own = 2 * 20_000 + 8 * 4096
    assert own <= reads_during(lambda: steps[300])[0] < 4 * own


def test_doubtful_episodes_get_a_warning(table):
    records = [{"act": [0] * n, "late": [0] * (n - (n == 3))} for n in (2, 3, 4)]
    with pytest.warns(UserWarning, match='"late" has a value for each step in most .* in row 1'):
        assert rows(table(records).steps({"act": [0]}))[0]["late"] == [0, 0]
    frames = table({"of": i // 5} for i in range(50))
    with pytest.warns(UserWarning, match="before any shuffle"):
        frames.shuffle().steps({}, episode="of")


@pytest.mark.parametrize(
    ("offsets", "episode", "error", "message"),
    [
        ({"act": [0], "late": [0]}, None, ValueError, 'row 1 column "late" has 2 items .* has 3'),
        ({"id": [0]}, None, ValueError, 'column "id" is int64; .* episode='),
        ({}, None, ValueError, "needs offsets for a column"),
        ({"act": []}, None, ValueError, 'column "act" needs one or more offsets'),
        ({"act": 4}, None, TypeError, "offsets of column 'act' must be a list"),
        ({"act": [0.1]}, None, TypeError, "an offset of column 'act' must be an integer"),
        (["act"], None, TypeError, "offsets must be a dict"),
        ({"akt": [0]}, None, KeyError, "act"),
        ({"id": [0]}, "id", ValueError, 'two columns named "id_mask"'),
        ({"id": [0]}, "act", ValueError, 'one number or string in every row, but column "act"'),
    ],
)
def test_a_wrong_call_names_the_column_and_row(table, offsets, episode, error, message):
    dataset = table({"id": 0, "id_mask": 0, "act": [0] * n, "late": [0, 0]} for n in (2, 3))
    with pytest.raises(error, match=message):
        dataset.steps(offsets, episode=episode)
