"""How `storage_options` travel with a URL.

The core takes a URL as a path, and derives others from it: shards, an index, a folder's JSON.
So the options are kept here, and the URL's scheme gets a tag that names them, as in
s3+hr0123456789abcdef://bucket/key. Messages leave the tag out, and pickles carry its options.
"""

import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from headrace import _core
from headrace._arguments import Path

StorageOptions: TypeAlias = Mapping[str, Any] | None

OPTIONS: dict[str, dict[str, Any]] = {}  # by tag


def _copy(options: Mapping[str, Any]) -> dict[str, Any]:
    """Of nested dicts too, but not of sessions and the like."""
    return {key: _copy(each) if type(each) is dict else each for key, each in options.items()}


def with_tag(url: str, tag: str) -> str:
    return url.replace("://", f"{tag}://", 1)


def located(path: Path, options: StorageOptions) -> str:
    """A path or URL as the core takes it."""
    if not isinstance(options, Mapping | None):
        raise TypeError(f"storage_options must be a dict, got {type(options).__name__}")
    name = os.fsdecode(path)
    if not options or not _core.is_url(name):
        return name
    tag = next((tag for tag, known in list(OPTIONS.items()) if known == options), None)
    if tag is None:
        tag = "+hr" + os.urandom(8).hex()
        OPTIONS[tag] = _copy(options)
    return with_tag(name, tag)


def returned(paths: list[str]) -> list[Any]:
    """Each as a `pathlib.Path`, but a URL as a str, since pathlib would drop one of its slashes."""
    import pathlib  # slow to import

    return [path if _core.is_url(path) else pathlib.Path(path) for path in paths]


def split_tag(url: str) -> tuple[str, str]:
    """The URL as it was given, and its tag or ""."""
    found = re.match(r"[^/]*(\+hr[0-9a-f]{16})://", url)
    return (url.replace(found[1], "", 1), found[1]) if found else (url, "")


def options_in(serialized: bytes) -> dict[str, dict[str, Any]]:
    return {tag: each for tag, each in list(OPTIONS.items()) if tag.encode() in serialized}
