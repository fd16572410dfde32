"""Reads hf:// URLs at one commit, so that what the client has listed never has to be asked again.

The Hub allows a few hundred calls of its API in five minutes.
"""

import dataclasses
import errno
import os
import threading
from typing import Any


class Hub:
    """One client for all of a process's threads, since each client has listings of its own."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.lock = threading.RLock()  # so that threads do not all ask for the same listing
        self._commits: dict[tuple[str, str, str], str] = {}

    def pinned(self, path: str) -> str | None:
        """`path` at the commit that its revision had at first use; None if it is in a bucket."""
        with self.lock:
            found = self.client.resolve_path(path)
            if not hasattr(found, "revision"):
                return None
            key = (found.repo_type, found.repo_id, found.revision)
            if key not in self._commits:
                self._commits[key] = self.client._api.repo_info(
                    found.repo_id, revision=found.revision, repo_type=found.repo_type
                ).sha
        commit = self._commits[key]
        return str(dataclasses.replace(found, revision=commit, _raw_revision=commit).unresolve())

    def forget(self, found: Any) -> None:
        """Lets the next use see a commit that this process has made at a resolved path."""
        if hasattr(found, "revision"):
            with self.lock:
                self._commits.pop((found.repo_type, found.repo_id, found.revision), None)

    def read(self, path: str, version: str, start: int, end: int) -> bytes:
        # Another process may have opened the data set, at an earlier commit.
        with self.lock:
            if self.client.info(path)["blob_id"] != version:
                raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        with self.client.open(path, "rb", cache_type="none") as file:
            file.seek(start)
            return bytes(file.read(end - start))
