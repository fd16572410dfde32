"""Range requests through fsspec's HTTP session.

Its own reads do not say which range or version came back, and take any failure of a look-up for a
missing file, so a sidecar could be passed over in silence.
"""

import errno
import os
from typing import Any

_ERRNOS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}


def _get(client: Any, url: str, start: int, end: int, take: Any) -> Any:
    """What `take` makes of the response, whose body is fetched only if it asks."""
    from fsspec.asyn import sync

    async def get() -> Any:
        options = dict(client.kwargs)
        wanted = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        headers = {**options.pop("headers", {}), **wanted}
        session = await client.set_session()
        async with session.get(client.encode_url(url), headers=headers, **options) as response:
            if response.status not in (200, 206, 416):
                number = _ERRNOS.get(response.status, errno.EIO)
                raise OSError(number, f"the server says {response.status} {response.reason}")
            return await take(response)

    return sync(client.loop, get)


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
            raise OSError(errno.EIO, f"asked for bytes {start}-{end - 1}, but got {sent!r}")
        return bytes(await response.read())

    return bytes(_get(client, url, start, end, take))
