import os
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

from headrace import _core


def printable(path: str | bytes | os.PathLike[str]) -> str:
    """A path for a message: in quotes and escaped, if it holds what a terminal would obey."""
    return _core.printable(os.fsencode(path))


def no_such_column(name: object, names: Iterable[object]) -> NoReturn:
    """Raises the KeyError for a name that is not among `names`, with a hint if it is like one."""
    if isinstance(name, str) and name.isprintable():
        _core.check_column(name, [each for each in names if isinstance(each, str)])
    raise KeyError(name)


class DataError(Exception):
    """The data is damaged, of another kind, or does not fit the type asked for.

    Args:
        message: Says where, what was expected and what was found.
        path: The file, if it is known.
        offset: The byte within that file, if it is known.
        record: The record's number within that file, if it is known.
    """

    def __init__(
        self,
        message: str,
        path: str | None = None,
        offset: int | None = None,
        record: int | None = None,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.offset = offset
        self.record = record


class Damage(NamedTuple):
    """Bytes that `on_damage="skip"` left out; in a compressed file, decompressed bytes.

    Attributes:
        path: The file.
        offset: Where the bytes start.
        size: How many there are.
        problem: What is wrong with them.
    """

    path: str
    offset: int
    size: int
    problem: str
