from typing import Literal

from headrace import _core
from headrace._arguments import Paths
from headrace._open import core_options, open_core
from headrace._rows import Rows
from headrace._urls import StorageOptions


class Records(Rows[bytes]):
    """The payloads of record files, made by `records`. It can be pickled and sliced."""

    _noun = "record"

    def _description(self) -> str:
        return f"{len(self)} records"

    @staticmethod
    def _items(batch: _core.Batch) -> list[bytes]:
        return batch.first_column()


def records(
    paths: Paths,
    *,
    on_damage: Literal["raise", "skip"] = "raise",
    split: str | None = None,
    mmap: bool = True,
    storage_options: StorageOptions = None,
) -> Records:
    """The payloads of record files, checked but not parsed. Iterating starts at once.

    Args:
        paths: As for `open`.
        on_damage: "skip" leaves out what is damaged, and lists it in `Records.damage`.
        split: As for `open`.
        mmap: As for `open`.
        storage_options: For URLs, as fsspec takes them.
    """
    options = core_options(on_damage=on_damage, split=split, mmap=mmap)
    options.payload = "raw"
    return Records(open_core(paths, options, storage_options))
