"""Packed rows and windows as the arguments of a Transformers causal language model."""

from collections.abc import Mapping
from typing import Any

import torch

from headrace._tensors import as_tensors

_NO_LOSS = -100  # the label that PyTorch's cross entropy ignores


def causal_lm(batch: Mapping[str, Any]) -> dict[str, Any]:
    """A `transform` that gives the keyword arguments of a Transformers causal model.

    The batch comes from `pack_sequences`, or from `windows` with `positions=True`. No token attends
    to another piece of its row, and none is predicted from one.

    The tokens are the column `input_ids`, or else `tokens`. `labels` is the column of that name, or
    else the tokens. It is -100 at padding, at each piece's first token, and wherever a column
    `loss_mask` is 0. Labels and mask are not shifted, since the model does that.
    """
    _check_columns(batch)
    tokens = as_tensors(batch["input_ids" if "input_ids" in batch else "tokens"]).long()
    positions = as_tensors(batch["position_ids"]).long()
    segments = as_tensors(batch["segment_ids"])
    if "attention_mask" in batch and not as_tensors(batch["attention_mask"])[segments > 0].all():
        raise ValueError(
            "attention_mask is 0 within a document, so the model would train on the tokenizer's "
            "padding; tokenize with no padding"
        )
    labels = as_tensors(batch["labels"]).long() if "labels" in batch else tokens
    has_no_loss = positions == 0
    if "loss_mask" in batch:
        has_no_loss |= ~as_tensors(batch["loss_mask"]).bool()

    starts = torch.ones_like(has_no_loss)
    starts[:, 1:] = segments[:, 1:] != segments[:, :-1]
    bounds = torch.cat([starts.flatten(), starts.new_ones(1)]).nonzero().flatten().int()
    longest = int(bounds.diff().max()) if len(bounds) > 1 else 0
    return {
        "input_ids": tokens,
        "position_ids": positions,
        "labels": labels.masked_fill(has_no_loss, _NO_LOSS),
        # A model finds the pieces from `position_ids` only if it keeps no cache.
        "use_cache": False,
        # FlashAttention needs these for a batch of more than one row.
        "cu_seq_lens_q": bounds,
        "cu_seq_lens_k": bounds,
        "max_length_q": longest,
        "max_length_k": longest,
    }


def _check_columns(batch: Mapping[str, Any]) -> None:
    if "position_ids" not in batch or "segment_ids" not in batch:
        raise ValueError(
            "causal_lm needs position_ids and segment_ids; use pack_sequences, or windows with "
            "positions=True"
        )
    if "input_ids" not in batch and "tokens" not in batch:
        raise ValueError(
            f"causal_lm needs a column input_ids or tokens, but the batch has {list(batch)}; "
            "rename the one with the tokens"
        )
    for name in batch:
        if name.endswith(("mask", "masks")) and name not in ("attention_mask", "loss_mask"):
            raise ValueError(
                f"causal_lm would ignore column {name!r}; rename it to loss_mask if it marks the "
                "tokens to train on, or else leave it out"
            )
