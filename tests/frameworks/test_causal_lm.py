"""A causal model's loss on packed rows and windows is its loss on each document alone."""

import numpy as np
import pytest
import torch
import transformers

import headrace as hr
from headrace.torch import Loader, causal_lm

LENGTH = 24
SIZES = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"initializer_range": 0.5, "bos_token_id": 0, "eos_token_id": 0}  # context then matters
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(intermediate_size=16, **SIZES),
    "gpt2": lambda: transformers.GPT2Config(**SIZES),
    "qwen3": lambda: transformers.Qwen3Config(
        intermediate_size=16, num_key_value_heads=1, head_dim=8, **SIZES
    ),
}


@pytest.fixture(params=[(name, kind) for name in CONFIGS for kind in ("eager", "sdpa")], ids=str)
def model(request):
    name, attention = request.param
    torch.manual_seed(0)
    make = transformers.AutoModelForCausalLM.from_config
    return make(CONFIGS[name](), attn_implementation=attention).eval()


@pytest.fixture
def documents():
    random = np.random.default_rng(0)
    return [random.integers(1, 50, length) for length in random.integers(1, 20, 30)]


def total_loss(model, **arguments):
    with torch.no_grad():
        return model(**arguments, num_items_in_batch=1).loss.item()


def loss_alone(model, documents, labels=None):
    return sum(
        total_loss(model, input_ids=torch.tensor(ids)[None], labels=torch.tensor(targets)[None])
        for ids, targets in zip(documents, labels or documents, strict=True)
    )


def loss_of(model, dataset, batch_size):
    loader = Loader(dataset, batch_size, shuffle=True, transform=causal_lm)
    return sum(total_loss(model, **arguments) for arguments in loader)


def dataset_of(folder, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return hr.open(hr.convert(rows, folder / "a.hrp"))


@pytest.mark.parametrize("batch_size", [1, 4])
def test_packed_rows(model, documents, batch_size, tmp_path):
    packed = dataset_of(tmp_path, input_ids=documents).pack_sequences("input_ids", LENGTH)
    expected = loss_alone(model, documents)
    assert loss_of(model, packed, batch_size) == pytest.approx(expected, rel=1e-5)

    # The comparison can tell: with no positions, the documents see each other.
    arguments = causal_lm(packed.take(range(len(packed))))
    leaky = total_loss(model, input_ids=arguments["input_ids"], labels=arguments["labels"])
    assert leaky != pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("column", ["labels", "loss_mask"])
def test_tokens_that_are_left_out_of_the_loss(model, documents, column, tmp_path):
    masks = [np.arange(len(ids)) >= len(ids) // 2 for ids in documents]
    labels = [np.where(mask, ids, -100) for mask, ids in zip(masks, documents, strict=True)]
    added = {column: labels if column == "labels" else masks}
    dataset = dataset_of(tmp_path, input_ids=documents, **added)
    packed = dataset.pack_sequences(["input_ids", column], LENGTH)
    expected = loss_alone(model, documents, labels)
    assert loss_of(model, packed, 4) == pytest.approx(expected, rel=1e-5)


def test_windows(model, documents, tmp_path):
    windows = dataset_of(tmp_path, tokens=documents).windows("tokens", LENGTH, positions=True)
    pieces = [
        piece
        for window in windows
        for piece in np.split(window["tokens"], window["document_starts"])
        if len(piece)
    ]
    assert loss_of(model, windows, 4) == pytest.approx(loss_alone(model, pieces), rel=1e-5)


def test_the_bounds_for_flash_attention_are_those_of_the_pieces_and_the_padding(tmp_path):
    dataset = dataset_of(tmp_path, input_ids=[[1] * 5, [2] * 4, [3] * 2])
    packed = dataset.pack_sequences("input_ids", 8)
    arguments = causal_lm(packed.take(np.argsort(packed["input_ids"][:, 0])))
    assert arguments["cu_seq_lens_q"].tolist() == [0, 5, 7, 8, 12, 16]
    assert (arguments["cu_seq_lens_k"].dtype, arguments["max_length_q"]) == (torch.int32, 5)


def test_a_trainer_takes_it_as_its_collator(documents, tmp_path):
    packed = dataset_of(tmp_path, input_ids=documents).pack_sequences("input_ids", LENGTH)
    model = transformers.AutoModelForCausalLM.from_config(CONFIGS["llama"]())

    def evaluate(**options):
        options |= {"per_device_eval_batch_size": len(packed), "use_cpu": True}
        arguments = transformers.TrainingArguments(tmp_path, **options)
        return transformers.Trainer(model, arguments, causal_lm).evaluate(packed)["eval_loss"]

    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        evaluate()
    expected = loss_alone(model, documents) / sum(len(ids) - 1 for ids in documents)
    assert evaluate(remove_unused_columns=False) == pytest.approx(expected, rel=1e-5)


def test_a_single_row_rows_of_several_lengths_and_float_tokens_are_refused(tmp_path):
    dataset = dataset_of(tmp_path, input_ids=[[5, 6]])
    both = hr.concat([dataset.pack_sequences("input_ids", length) for length in (2, 3)])
    for batch in (both[0], both.take([0, 1])):
        with pytest.raises(ValueError, match="have one length"):
            causal_lm(batch)
    with pytest.raises(ValueError, match="needs integers"):
        causal_lm([both[0] | {"input_ids": np.array([5.5, 6])}])


def test_an_attention_mask_is_taken_only_if_it_hides_nothing(tmp_path):
    dataset = dataset_of(tmp_path, input_ids=[[5, 6], [7, 0]], attention_mask=[[1, 1], [1, 0]])
    whole, padded = (dataset[i : i + 1].pack_sequences([*dataset.schema], 3) for i in (0, 1))
    assert causal_lm(whole.take([0]))["labels"].tolist() == [[-100, 6, -100]]
    with pytest.raises(ValueError, match="tokenize with no padding"):
        causal_lm(padded.take([0]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["input_ids"], "positions=True"),
        (["ids", "position_ids", "segment_ids"], "rename the one with the tokens"),
        (["tokens", "position_ids", "segment_ids", "assistant_masks"], "'assistant_masks'"),
    ],
)
def test_a_batch_that_would_train_wrongly_is_refused(names, message):
    with pytest.raises(ValueError, match=message):
        causal_lm(dict.fromkeys(names, np.ones((1, 4), np.int32)))
