"""The text of a source: a file, a URL, or every page of an answer from Google's API."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import httpx

from rumorwatch.errors import UserError
from rumorwatch.library.evidence import Source

_MOST_BYTES, _MOST_PAGES = 500_000_000, 2_000


def _bounded(source: Source, size: int) -> None:
    if size > _MOST_BYTES:
        raise UserError(f"{source.name} is over the limit of {_MOST_BYTES:,} bytes. Split it.")


def _text(source: Source, file: IO[bytes], path: str) -> str:
    """A row that is not UTF-8 is refused later, by itself."""
    stream = gzip.GzipFile(fileobj=file) if path.lower().endswith(".gz") else file
    content = bytearray()
    while block := stream.read(2**20):
        content += block
        _bounded(source, len(content))
    return content.decode("utf-8-sig", "surrogateescape")


def _download(source: Source, client: httpx.Client, url: httpx.URL) -> str:
    with client.stream("GET", url) as response:
        if not response.is_success:
            raise UserError(
                f"{source.name} answered {response.status_code} {response.reason_phrase}."
            )
        body = io.BytesIO()
        for block in response.iter_bytes():
            body.write(block)
            _bounded(source, body.tell())
    body.seek(0)
    packed = (
        bytes(body.getbuffer()[:2]) == b"\x1f\x8b"
    )  # A server may have unpacked a .gz on the way.
    return _text(source, body, url.path if packed else "")


def _next_page(text: str) -> str | None:
    if '"nextPageToken"' in text:
        with suppress(ValueError, AttributeError, RecursionError):
            return str(json.loads(text).get("nextPageToken") or "")
    return None


def _pages(source: Source) -> Iterator[str]:
    url, seen = httpx.URL(source.address), set[str]()
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        while True:
            yield (text := _download(source, client, url))
            if not (token := _next_page(text)) or token in seen:
                return
            if len(seen) == _MOST_PAGES:
                raise UserError(f"{source.name} has over {_MOST_PAGES:,} pages. Narrow the query.")
            seen.add(token)
            url = url.copy_set_param("pageToken", token)


def texts(source: Source) -> Iterator[str]:
    try:
        if source.is_url:
            yield from _pages(source)
        else:
            with open(0 if source.address == "-" else source.address, "rb") as file:  # noqa: PTH123
                _bounded(source, Path(source.address).stat().st_size if file.name else 0)
                yield _text(source, file, source.address)
    except (OSError, EOFError, zlib.error, httpx.HTTPError, httpx.InvalidURL) as error:
        problem = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UserError(f"Cannot read {source.name}: {problem}.") from None
