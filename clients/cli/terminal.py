"""Plain output. Text from records must not be able to drive the terminal."""

import re
import sys
from collections.abc import Iterable

import msgspec

# Control characters, line separators, and the marks that reverse the direction of text.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
UNSAFE_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def safe(text: object) -> str:
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def complain(message: str) -> None:
    print(f"motifd: {safe(message)}", file=sys.stderr, flush=True)


def write_json(chunks: Iterable[bytes]) -> None:
    """JSON escapes most control characters itself. The rest are escaped here."""
    for chunk in chunks:
        if b"\x7f" in chunk or not chunk.isascii():
            chunk = _escaped(chunk)
        sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()


def print_json(*values: object) -> None:
    write_json([msgspec.json.Encoder().encode_lines(values)])


def _escaped(chunk: bytes) -> bytes:
    # Searching for the rare bytes first is many times quicker than the regular expression.
    rare = b"\x7f\xc2\xa8\xa9\xaa\xab\xac\xad\xae\x81"
    if not any(byte in chunk for byte in rare):
        return chunk
    return UNSAFE_IN_JSON.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), chunk)
