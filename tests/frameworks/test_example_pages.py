"""The guides to whole jobs run as they stand, and do what they say."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

import headrace as hr
from support import corpus, write

PAGES = Path(__file__).parents[2] / "docs/guides"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(page):
    """Returns the names that the page's samples define."""
    torch.manual_seed(0)
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", (PAGES / page).read_text(), re.M | re.S):
        exec(compile(code, page, "exec"), names)
    return names


def test_pretraining_changes_its_weights_and_repeats_no_window():
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    ids = np.load(corpus("columns/tokens-novel-gpt2.values.npy"))[:90_000].reshape(3, -1, 100)
    texts = [tokenizer.batch_decode(source.tolist()) for source in ids]
    for name, text in zip(["web", "books", "code"], texts, strict=True):
        hr.convert([{"text": row} for row in text], f"{name}.parquet")
    page = run("pretraining.md")

    assert hr.open("code-tokens.hrp")["input_ids"].tolist() == tokenizer(texts[2])["input_ids"]
    sources = page["run"]["source"]
    assert np.bincount(sources[:320]).tolist() == [224, 64, 32]
    assert np.bincount(sources[320:]).tolist() == [16, 32, 32]
    assert len(np.unique(page["run"]["input_ids"], axis=0)) == 400
    assert len(page["losses"]) == 50
    assert page["losses"][-1] < page["losses"][0] - 2


def test_fine_tuning_trains_on_the_responses_alone():
    chats = [{"prompt": f"Say {i} twice.", "response": f"{i} {i}"} for i in range(40)]
    hr.convert(chats, "chats.jsonl")
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    hr.convert([{"messages": turns}], "messages.jsonl")
    page = run("fine-tuning.md")

    labels = page["causal_lm"](page["packed_chats"].take([0]))["labels"]
    assert page["tokenizer"].decode(labels[labels != -100]).strip() == "Hello"

    labels = page["causal_lm"](page["packed"].take(range(len(page["packed"]))))["labels"]
    learned = page["tokenizer"].decode(labels[labels != -100]).split("<|endoftext|>")[:-1]
    assert sorted(learned) == sorted(chat["response"] for chat in chats)
    assert page["result"].global_step == (len(page["packed"]) + 1) // 2
    assert 0 < page["result"].training_loss < 10


def test_the_robot_policy_learns():
    Path("bridge").symlink_to(corpus("tfrecord/rlds-bridge"))
    losses = run("robot-policy.md")["losses"]
    assert np.mean(losses[-8:]) < np.mean(losses[:8]) / 2


def test_clicks_are_filtered_split_and_balanced():
    random = np.random.default_rng(0)
    features = random.normal(size=(8000, 5)).astype(np.float32)
    rows = (
        {"user": i % 500, "is_bot": int(i % 7 == 0), "features": row, "clicked": int(row[0] > 1.5)}
        for i, row in enumerate(features)
    )
    write("clicks-0.tfrecord", rows)
    page = run("clicks.md")

    assert not page["people"]["is_bot"].any()
    assert not set(page["train"]["user"]) & set(page["test"]["user"])
    assert page["balanced"]["clicked"].mean() == pytest.approx(0.5, abs=0.03)
    assert page["recall"] > 0.95
