"""A file's bytes, whether or not it is compressed."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import IO, Any

from backports import zstd

from rumorwatch.errors import UserError

ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
# Real posts shrink some 5 to 30 times.
MOST_RATIO, _TRUSTED_BYTES = 500, 16_000_000
_BLOCK = 2**20
# Pushshift's dumps need the largest window.
_LONG: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstd.open(file, options=_LONG),
    b"BZh": bz2.open,
    b"\xfd7zX": lzma.open,
}


class Metered(io.RawIOBase):
    """Tells how many bytes each read gives. It never waits for more than a pipe has."""

    def __init__(self, file: io.BufferedIOBase, tell: Callable[[int], object]) -> None:
        self._file, self._tell = file, tell

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read1(len(buffer))
        buffer[: len(block)] = block
        self._tell(len(block))
        return len(block)


def check_ratio(source: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_TRUSTED_BYTES, MOST_RATIO * packed):
        raise UserError(
            f"{source} unpacks to over {MOST_RATIO} times its size, which is the limit. "
            "If it is sound, unpack it first."
        )


def unpacked(
    file: io.BufferedIOBase, source: str, progress: Callable[[int], object]
) -> "io.BufferedReader[Any]":
    sizes = [0, 0]

    def note_packed(count: int) -> None:
        sizes[0] += count
        progress(count)

    def note_unpacked(count: int) -> None:
        sizes[1] += count
        check_ratio(source, *sizes)

    stream: io.BufferedReader[Any] = io.BufferedReader(Metered(file, note_packed), _BLOCK)
    for magic, opener in _OPENERS.items():
        if stream.peek().startswith(magic):
            return io.BufferedReader(Metered(opener(stream), note_unpacked), _BLOCK)
    return stream
