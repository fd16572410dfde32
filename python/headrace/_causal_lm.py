"""Packed rows and windows as the arguments of a Transformers causal language model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from headrace._tensors import as_tensors

_NO_LOSS = -100  # the label that PyTorch's cross entropy ignores
_COLUMNS = {
    "input_ids",
    "tokens",
    "labels",
    "position_ids",
    "segment_ids",
    "loss_mask",
    "attention_mask",
}


def causal_lm(batch: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A `transform` that gives the keyword arguments of a Transformers causal model.

    The batch comes from `pack_sequences`, or from `windows` with `positions=True`. No token attends
    to another piece of its row, and none is predicted from one. A list of rows is taken too, so
    this is also a `collate_fn` and a `data_collator`.

    The tokens are the column `input_ids`, or else `tokens`. `labels` is the column of that name, or
    else the tokens. It is -100 at padding, at each piece's first token, and wherever a column
    `loss_mask` is 0. Labels and mask are not shifted, since the model does that.

    Args:
        batch: A batch, or a list of its rows.
    """
    columns = _tensors_of(batch)
    tokens = columns["input_ids" if "input_ids" in columns else "tokens"].long()
    positions, segments = columns["position_ids"].long(), columns["segment_ids"]
    if "attention_mask" in columns and not columns["attention_mask"][segments > 0].all():
        raise ValueError(
            "attention_mask is 0 within a document, so the model would train on the tokenizer's "
            "padding; tokenize with no padding"
        )
    labels = columns.get("labels", tokens).long()
    has_no_loss = positions == 0
    if "loss_mask" in columns:
        has_no_loss |= ~columns["loss_mask"].bool()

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


def _tensors_of(batch: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
    """The columns that `causal_lm` reads, each of shape (rows, length)."""
    first = batch if isinstance(batch, Mapping) else batch[0]
    _check_columns(first)
    columns = {}
    for name in _COLUMNS.intersection(first):
        column = as_tensors(
            batch[name] if isinstance(batch, Mapping) else np.stack([row[name] for row in batch])
        )
        if not isinstance(column, torch.Tensor) or column.ndim != 2:
            raise ValueError(
                f"causal_lm needs a batch in which all rows of {name!r} have one length"
            )
        if column.is_floating_point() and not name.endswith("mask"):
            raise ValueError(f"causal_lm needs integers, but column {name!r} is {column.dtype}")
        columns[name] = column
    return columns


def _check_columns(batch: Mapping[str, Any]) -> None:
    if "position_ids" not in batch or "segment_ids" not in batch:
        raise ValueError(
            "causal_lm needs position_ids and segment_ids; use pack_sequences, or windows with "
            "positions=True, and give a Trainer remove_unused_columns=False"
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
