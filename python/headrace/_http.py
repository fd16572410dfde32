"""Range requests through fsspec's HTTP session.

Its own reads do not say which range or version came back, and take any failure of a look-up for a
missing file, so a sidecar could be passed over in silence.
"""

import contextlib
import errno
import os
import time
from collections.abc import Iterator
from typing import Any

from headrace._retries import PassingError

_ERRNOS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_STALL_SECONDS = 30
_LONGEST_LISTING_SECONDS = 120

# The servers that have answered. Failing to connect to another more likely means a wrong address.
_reached: set[Any] = set()


def _asked_pause(response: Any) -> float:
    """Retry-After is a number of seconds, or a date."""
    import email.utils  # slow to import, and opening Parquet loads this module too

    text = response.headers.get("Retry-After", "").strip()
    with contextlib.suppress(ValueError):
        if text.isdecimal():
            return int(text)
        return max(email.utils.parsedate_to_datetime(text).timestamp() - time.time(), 0.0)
    return 0


def _check_status(response: Any, phrase: str) -> None:
    reason = f"the server says {response.status} {phrase}"
    if response.status in _PASSING_STATUSES:
        raise PassingError(reason, _asked_pause(response))
    if response.status not in (200, 206, 416):
        raise OSError(_ERRNOS.get(response.status, errno.EIO), reason)


@contextlib.contextmanager
def _sorting_failures(url: str) -> Iterator[None]:
    """Turns those of aiohttp's errors that are worth a retry into PassingError."""
    import asyncio

    import aiohttp
    from yarl import URL

    server = URL(url).origin()
    try:
        yield
    except asyncio.TimeoutError as error:
        raise PassingError("the server has stalled", number=errno.ETIMEDOUT) from error
    except aiohttp.ClientResponseError as error:
        _check_status(error, error.message)
        raise
    except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError) as error:
        if isinstance(error, aiohttp.ClientConnectorError) and server not in _reached:
            raise
        raise PassingError(f"{type(error).__name__}: {error}") from error
    _reached.add(server)


def _with_timeout(client: Any) -> dict[str, Any]:
    """The options of a request."""
    import aiohttp

    if "timeout" in client.client_kwargs:
        return dict(client.kwargs)
    stall = aiohttp.ClientTimeout(sock_connect=_STALL_SECONDS, sock_read=_STALL_SECONDS)
    return {"timeout": stall, **client.kwargs}


def _get(client: Any, url: str, start: int, end: int, take: Any) -> Any:
    """What `take` makes of the response, whose body is fetched only if it asks."""
    from fsspec.asyn import sync

    async def get() -> Any:
        # A range is of the stored bytes, so a Content-Encoding must not be undone within it.
        options = {**_with_timeout(client), "auto_decompress": False}
        wanted = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        headers = {**options.pop("headers", {}), **wanted}
        session = await client.set_session()
        async with session.get(client.encode_url(url), headers=headers, **options) as response:
            _check_status(response, response.reason)
            return await take(response)

    with _sorting_failures(url):
        return sync(client.loop, get)


def links(client: Any, url: str) -> list[dict[str, Any]]:
    """fsspec's details of what a folder's page links to."""
    with _sorting_failures(url):
        return list(client.ls(url, detail=True, timeout=_LONGEST_LISTING_SECONDS))


def _size_and_version(response: Any) -> tuple[int, str]:
    headers = response.headers
    if response.status == 200:
        size = headers.get("Content-Length", "")
    else:
        size = headers.get("Content-Range", "/0" if response.status == 416 else "").split("/")[-1]
    if not size.isdigit():
        raise OSError(errno.EIO, "the server does not say how large the file is")
    return int(size), ascii(headers.get("ETag") or headers.get("Last-Modified") or "").strip("'")


def describe(client: Any, url: str) -> tuple[bool, int, str]:
    """Whether it is a folder, its size and its version. A signed URL may allow nothing but GET."""

    async def take(response: Any) -> tuple[bool, int, str]:
        if response.url.path.endswith("/") and not response.url.query:
            return True, 0, ""
        return False, *_size_and_version(response)

    return (True, 0, "") if url.endswith("/") else tuple(_get(client, url, 0, 1, take))


def read(client: Any, url: str, size: int, version: str, start: int, end: int) -> bytes:
    async def take(response: Any) -> bytes:
        if _size_and_version(response) != (size, version):
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        if response.status == 200 and (start, end) != (0, size):
            remedy = "download the file, or put simplecache:: before its URL"
            raise OSError(errno.ESPIPE, f"the server ignores requests for a range; {remedy}")
        sent = response.headers.get("Content-Range")
        if response.status != 200 and sent != f"bytes {start}-{end - 1}/{size}":
            raise PassingError(f"asked for bytes {start}-{end - 1}, but got {sent!r}")
        return bytes(await response.read())

    return bytes(_get(client, url, start, end, take))
