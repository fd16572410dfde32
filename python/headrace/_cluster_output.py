"""How the adapters for Ray and Spark commit a write."""

import itertools
import os
import posixpath
import uuid
from collections.abc import Iterable
from typing import Any

import fsspec

from headrace import _core
from headrace._arguments import Path
from headrace._convert import convert

_EXTENSIONS = _core.extensions_to_write()


class Output:
    """A folder that many tasks write to.

    Each attempt at a task writes to a hidden folder of its own. Only `commit` moves files into
    sight, and only those of the attempts that the engine accepted, so a retry adds no rows.
    """

    def __init__(self, path: Path, format: str, mode: str, options: dict[str, Any]) -> None:
        if format not in _EXTENSIONS:
            raise ValueError(f"format must be one of {', '.join(_EXTENSIONS)}; got {format!r}")
        if mode not in ("append", "overwrite", "error"):
            raise ValueError(f'mode must be "append", "overwrite" or "error", got {mode!r}')
        url = os.fsdecode(path)
        self._is_local = "://" not in url or url.startswith("file://")
        self._store, self._folder = fsspec.url_to_fs(url, **options.get("storage_options") or {})
        if not self._is_local and any(character in self._folder for character in "*?["):
            raise ValueError(f"{url}: fsspec cannot move files to a URL that has *, ? or [ in it")
        self._url = url.rstrip("/")
        self._job = uuid.uuid4().hex[:12]
        self._staging = f"{self._folder}/_staging-{self._job}"
        self._extension = _EXTENSIONS[format] + ".gz" * (options.get("compression") == "gzip")
        self._options = options
        self._replaces = mode == "overwrite"
        for name in map(posixpath.basename, self._visible()):
            if mode == "error":
                raise FileExistsError(f"{url} already holds {name!r}")
            if self._replaces and not name.startswith("part-"):
                raise FileExistsError(f"{url} holds {name!r}, which is no part file; move it away")

    def _visible(self) -> list[str]:
        self._store.invalidate_cache()
        paths = self._store.ls(self._folder, detail=False) if self._exists(self._folder) else []
        return [path for path in paths if not posixpath.basename(path).startswith(("_", "."))]

    def _exists(self, path: str) -> bool:
        return bool(self._store.exists(path))

    def write(self, task: int, batches: Iterable[Any]) -> str | None:
        """Runs one attempt, on a worker. Returns what `commit` takes for it."""
        rest = (batch for batch in batches if batch.num_rows)
        first = next(rest, None)
        if first is None:
            return None
        attempt = f"{self._staging}/{uuid.uuid4().hex}"
        path = f"{attempt}/part-{task:05}-{self._job}{self._extension}"
        if self._is_local:
            os.makedirs(attempt)
        # The store's own paths lack the URL's account or host.
        dest = path if self._is_local else self._url + path.removeprefix(self._folder)
        convert(itertools.chain([first], rest), dest, **self._options)
        return attempt

    def commit(self, attempts: Iterable[str | None]) -> None:
        earlier = self._visible()
        # Listed first, so that one that is not there fails the write before anything has changed.
        paths = [path for each in attempts if each for path in self._store.ls(each, detail=False)]
        marker = f"{self._folder}/_SUCCESS"
        if self._exists(marker):
            self._store.rm(marker)
        for path in paths:
            self._store.mv(path, f"{self._folder}/{posixpath.basename(path)}")
        for path in earlier if self._replaces else []:
            self._store.rm_file(path)
        self.abort()
        if self._is_local:
            os.makedirs(self._folder, exist_ok=True)
        self._store.touch(marker)

    def abort(self) -> None:
        """Removes what is not committed."""
        self._store.invalidate_cache()
        if self._exists(self._staging):
            self._store.rm(self._staging, recursive=True)
