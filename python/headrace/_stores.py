"""What the core asks of object stores, one object at a time, in fsspec's terms.

Each function takes a URL that may have a tag, and may run on many threads at once. src/io has the
rest: which ranges to read, the cache, and the order in which a set of files is replaced.
"""

import contextlib
import errno
import fnmatch
import functools
import os
import posixpath
import re
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from headrace import _http, _urls
from headrace._hub import Hub
from headrace._retries import PassingError, retrying

MOST_IN_FLIGHT = 64

# What the stores call it, best first.
_VERSION_KEYS = (
    "generation",
    "ETag",
    "etag",
    "blob_id",
    "sha",
    "mtime",
    "last_modified",
    "created",
)


class UnusableError(Exception):
    """The URL's scheme or options cannot be used."""


class Info(NamedTuple):
    url: str
    errno: int = 0
    is_folder: bool = False
    size: int = 0
    version: str = ""


# A forked child must neither use its parent's clients nor let them be collected, which would
# close connections that the two share.
_clients: dict[int, Any] = {}
_connecting: dict[int, threading.Lock] = {}  # by process, so that threads share one new client
_caching: dict[tuple[int, str], threading.Lock] = {}  # by process and URL
_hubs: dict[tuple[int, str], Hub] = {}  # by process and tag


def _connect(url: str, options: dict[str, Any]) -> tuple[Any, str]:
    try:
        import fsspec

        if re.match("s3a?://", url):
            config = {"max_pool_connections": MOST_IN_FLIGHT, **options.get("config_kwargs", {})}
            options = {"use_listings_cache": False, **options, "config_kwargs": config}
        client, path = fsspec.url_to_fs(url, **options)
    except ImportError as error:
        raise UnusableError(f"{url}: {error}; see `pip install 'headrace[remote]'`") from error
    except (ValueError, TypeError) as error:
        raise UnusableError(f"{url}: {error}") from error
    return client, path


def _resolve(tagged: str) -> tuple[Any, str]:
    """fsspec's file system, and the path within it."""
    return _resolve_in(os.getpid(), tagged)


@functools.lru_cache(1 << 16)
def _resolve_in(process: int, tagged: str) -> tuple[Any, str]:
    url, tag = _urls.split_tag(tagged)
    with _connecting.setdefault(process, threading.Lock()):
        client, path = _connect(url, _urls.OPTIONS[tag] if tag else {})
    _clients[id(client)] = client
    return client, path


def _speaks(client: Any, protocol: str) -> bool:
    return protocol in ([client.protocol] if isinstance(client.protocol, str) else client.protocol)


def _is_cache(client: Any) -> bool:
    return any(_speaks(client, cache) for cache in ("simplecache", "filecache", "blockcache"))


def _cache_lock(url: str) -> threading.Lock:
    return _caching.setdefault((os.getpid(), url), threading.Lock())


def _version(details: dict[str, Any]) -> str:
    return next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), "")


def _on_hub(url: str) -> tuple[Hub, str] | None:
    """The Hub and the pinned path, if the URL is in one of its repositories."""
    client, path = _resolve(url)
    if not _speaks(client, "hf"):
        return None
    hub = _hubs.setdefault((os.getpid(), _urls.split_tag(url)[1]), Hub(client))
    pinned = hub.pinned(path)
    return None if pinned is None else (hub, pinned)


@contextlib.contextmanager
def _looking_up(url: str) -> Iterator[tuple[Any, str]]:
    """As `_resolve`, with a client that remembers nothing that may have changed."""
    if found := _on_hub(url):
        hub, path = found
        with hub.lock:
            yield hub.client, path
    else:
        client, path = _resolve(url)
        client.invalidate_cache()
        yield client, path


def _note_change(url: str) -> None:
    client, path = _resolve(url)
    if _speaks(client, "hf"):
        for (process, _), hub in list(_hubs.items()):
            if process == os.getpid():
                hub.forget(client.resolve_path(path))


def stat(url: str) -> Info:
    try:
        with _looking_up(url) as (client, path):
            if _speaks(client, "http"):
                return Info(url, 0, *retrying(lambda: _http.describe(client, path)))
            # A cache may not know the size, and its copy may be what a failed download left.
            details = (client.fs if _is_cache(client) else client).info(path)
    except (FileNotFoundError, NotADirectoryError):
        return Info(url, errno.ENOENT)
    except PermissionError:
        return Info(url, errno.EACCES)
    if details["size"] is None and details["type"] != "directory":
        raise OSError(errno.EIO, "the store does not give this file's size; download the file")
    return Info(url, 0, details["type"] == "directory", details["size"] or 0, _version(details))


def ls(url: str) -> list[Info]:
    with _looking_up(url) as (client, path):
        if _speaks(client, "http"):
            listed = retrying(lambda: _http.links(client, path))
        else:
            listed = client.ls(path, detail=True)
    found = {}
    for details in listed:
        parent, name = posixpath.split(details["name"].rstrip("/"))
        # A store may list the folder itself, and a web page links to anything.
        is_link = _speaks(client, "http") and re.search(r"[?#:]|^\.+$", name)
        if parent.rstrip("/") == path.rstrip("/") and not is_link:
            found[name] = Info(posixpath.join(url, name), 0, details["type"] == "directory")
    return list(found.values())


def _glob_pages(folder: str, parts: list[str]) -> Iterator[Info]:
    """fsspec's own glob would leave out a folder whose page could not be fetched."""
    first, *rest = parts
    for entry in ls(folder):
        if first == "**":
            yield from _glob_pages(entry.url + "/", parts) if entry.is_folder else ()
        elif fnmatch.fnmatchcase(posixpath.basename(entry.url), first):
            if not rest:
                yield entry
            elif entry.is_folder:
                yield from _glob_pages(entry.url + "/", rest)
    if first == "**":
        yield from _glob_pages(folder, rest or ["*"])


def glob(pattern: str) -> list[Info]:
    plain, tag = _urls.split_tag(pattern.rstrip("/"))
    with _looking_up(pattern) as (client, path):
        # The client's names lack the URL's account or host, so only their ends are taken.
        fixed = re.split(r"[*?[]", path)[0].rpartition("/")[0]
        end = path.removeprefix(fixed).rstrip("/")
        if not plain.endswith(end):
            raise UnusableError(f"{plain}: this kind of URL cannot be a glob; list the files")
        if _speaks(client, "http"):
            top = pattern.rstrip("/").removesuffix(end) + "/"
            return list(_glob_pages(top, end.strip("/").split("/")))
        matches = client.glob(path, detail=True)
    urls = (plain.removesuffix(end) + name.removeprefix(fixed) for name in matches)
    return [
        Info(_urls.with_tag(url, tag), 0, details["type"] == "directory")
        for url, details in zip(urls, matches.values(), strict=True)
    ]


@functools.lru_cache(1 << 16)
def _s3_file(client: Any, path: str, version: str) -> Any:
    """Its requests are for the version that it was opened at, and fail for any other."""
    client.invalidate_cache()
    file = client.open(path, "rb", cache_type="none")
    if _version(file.details) != version:
        raise OSError(errno.ESTALE, "the object has changed")
    return file


def _fetch(url: str, size: int, version: str, start: int, end: int) -> tuple[bytes, bool]:
    client, path = _resolve(url)
    is_of_version = True
    if _speaks(client, "http"):
        data = _http.read(client, path, size, version, start, end)
    elif _speaks(client, "s3"):
        data = _s3_file(client, path, version)._fetch_range(start, end)
    elif _speaks(client, "gs") and version.isdecimal() and not re.search("[#?]", path):
        # gcsfs takes this for a generation. Once that is gone, the request fails.
        client, path = _resolve(f"{url}#{version}")
        data = bytes(client.cat_file(path, start=start, end=end))
    elif found := _on_hub(url):
        data = found[0].read(found[1], version, start, end)
    else:
        # One of fsspec's caches would let a thread read a copy that another is still downloading.
        with _cache_lock(url) if _is_cache(client) else contextlib.nullcontext():
            data, is_of_version = bytes(client.cat_file(path, start=start, end=end)), False
    # Otherwise the core asks whether the object has changed.
    if is_of_version and len(data) != end - start:
        raise PassingError(f"asked for {end - start} bytes, but got {len(data)}")
    return data, is_of_version


def read(url: str, size: int, version: str, start: int, end: int) -> tuple[bytes, bool]:
    """Those bytes, and whether they are known to be of that version."""
    try:
        return retrying(lambda: _fetch(url, size, version, start, end))
    except OSError as error:
        if isinstance(error.__cause__, PassingError):  # asking would fail as slowly
            raise
        now = Info(url, 0, False, size, version)
        with contextlib.suppress(Exception):
            now = stat(url)
        if now.errno == 0 and (now.size, now.version) != (size, version):
            raise OSError(errno.ESTALE, "the object has changed") from error
        raise


def remove(url: str) -> None:
    client, path = _resolve(url)
    with contextlib.suppress(FileNotFoundError):
        client.rm_file(path)
    _note_change(url)


class _Upload:
    """S3 shows an upload only once it is completed. Elsewhere it goes to a hidden name first."""

    def __init__(self, url: str) -> None:
        self.client, self.path = _resolve(url)
        if _speaks(self.client, "http"):
            raise UnusableError(f"{self.path}: a web address cannot be written to")
        self.lock = threading.Lock()  # a write that its caller gave up may still be running
        self.process = os.getpid()
        folder, name = posixpath.split(self.path)
        if _speaks(self.client, "s3"):
            self.draft = None
            self.client.connect()
            self.file = self.client.open(self.path, "wb", autocommit=False)
        else:
            # fsspec would take such a name for a glob when it moves the draft.
            if not _speaks(self.client, "file") and any(each in self.path for each in "*?["):
                raise UnusableError(f"{self.path}: cannot write to a URL that has *, ? or [ in it")
            self.draft = posixpath.join(folder, f".{name}.{os.urandom(8).hex()}.new")
            self.file = self.client.open(self.draft, "wb")
        # At exit the core's clean-up comes too late. This runs before the client's session closes.
        self.at_exit = weakref.finalize(self, self.discard)

    def publish(self) -> None:
        if self.draft is None:
            self.file.commit()
        else:
            self.client.mv(self.draft, self.path)
        self.at_exit.detach()

    def discard(self) -> None:
        self.at_exit.detach()
        if self.process != os.getpid():
            return
        with self.lock:
            if self.draft is None:
                self.file.closed = True  # or else it would send what it holds when it is collected
                self.file.discard()
            else:
                with contextlib.suppress(Exception):
                    self.file.close()
                self.client.rm_file(self.draft)


_uploads: dict[int, _Upload] = {}


def begin(url: str, number: int) -> None:
    _uploads[number] = _Upload(url)


def _own(number: int) -> _Upload:
    if _uploads[number].process != os.getpid():
        raise UnusableError("this upload began before a fork, and only the parent can go on")
    return _uploads[number]


def write(url: str, number: int, data: bytes) -> None:
    upload = _own(number)
    with upload.lock:
        upload.file.write(data)


def finish(url: str, number: int) -> None:
    upload = _own(number)
    with upload.lock:
        upload.file.close()


def publish(url: str, number: int) -> None:
    _own(number).publish()
    del _uploads[number]
    _note_change(url)


def discard(url: str, number: int) -> None:
    if upload := _uploads.pop(number, None):
        upload.discard()
