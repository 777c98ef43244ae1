"""Reads records from files and pipes, plain or gzipped."""

import codecs
import io
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from motifd.daemon.limits import GZIP_EXPANSION, GZIP_FREE_BYTES, MIB
from motifd.daemon.records import Batch, Decoder, Extractor
from motifd.daemon.records.decoder import GZIP, format_of, text_decoder
from motifd.daemon.records.lines import DAMAGE
from motifd.daemon.records.times import AMBIGUOUS
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError

PIECE_BYTES = MIB
_SAMPLE_BYTES = 16 * 1024
_GATHER_SECONDS = 0.02

# What people mistake for text, by its first bytes.
_NOT_TEXT = {
    b"PK\3\4": "a zip archive or an office document; unpack it, or save it as CSV or text",
    b"\xd0\xcf\x11\xe0": "an office document; save it as CSV or text",
    b"%PDF-": "a PDF; extract its text, as pdftotext does",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it through zstdcat",
    b"\xfd7zXZ\0": "compressed with xz; pipe it through xzcat",
    b"BZh91AY&SY": "compressed with bzip2; pipe it through bzcat",
    b"PAR1\x15": "a Parquet file; export it as CSV or JSON",
    b"SQLite format 3\0": "a database; export it as CSV or JSON",
    b"LPKSHHRH": "a binary journal; pipe in journalctl --file FILE -o json",
}
_NOT_UTF8 = {
    (b"\xff\xfe\0\0", b"\0\0\xfe\xff"): "utf-32",
    (b"\xff\xfe", b"\xfe\xff"): "utf-16",
}


def read_batches(
    path: Path | None,
    settings: Settings,
    *,
    encoding: str | None = None,
    on_progress: Callable[[int], object] | None = None,
    check_first: bool = True,
) -> Iterator[Batch]:
    """The records of a file, or of stdin for None. A pipe's records come as they arrive.

    `on_progress` is told how many bytes of the file, as stored, have been read so far.

    A fault of the whole file raises MotifdError. A regular file is read twice, so that this
    comes before the first batch. A caller that acts only at the end can turn `check_first` off.
    """
    name = path.name if path else ""
    is_text = format_of(settings, name) != "msgpack"

    def pieces(size: int, *, strict: bool) -> Iterator[bytes]:
        raw = source.pieces(size)
        return _checked(raw, encoding, strict=strict) if is_text else raw

    def batches(size: int, *, strict: bool) -> Iterator[Batch]:
        return _decoded(pieces(size, strict=strict), Decoder(settings, name, encoding))

    with named_faults(path or "stdin"), _open(path) as file:
        source = _Source(file)
        if source.is_file:
            if check_first:
                for _ in (pieces if is_text else batches)(PIECE_BYTES, strict=True):
                    pass
            _check_fit(batches(_SAMPLE_BYTES, strict=True), Extractor(settings))
        # A pipe may run for months, so there a line of bad bytes is only a rejection.
        for batch in batches(PIECE_BYTES, strict=source.is_file and not check_first):
            if on_progress:
                on_progress(source.consumed)
            if batch.records or batch.rejections:
                yield batch


@contextmanager
def named_faults(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that names it."""
    try:
        yield
    except MotifdError as error:
        raise MotifdError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise MotifdError(f"{path}: there is no such file; check the path") from None
    except IsADirectoryError:
        raise MotifdError(f"{path} is a folder; name the files in it, as in {path}/*") from None
    except PermissionError:
        raise MotifdError(f"{path}: permission denied; run as a user who may read it") from None
    except UnicodeError as error:  # UTF-16 without a byte-order mark
        raise MotifdError(f"{path}: {error}; name the byte order, as in utf-16-le") from None
    except EOFError:
        raise MotifdError(f"{path}: the gzip data is cut short; copy the file again") from None
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"the gzip data is damaged ({error})"
        raise MotifdError(f"{path}: {cause}; check the file") from None


def refuse_other_kinds(head: bytes, encoding: str | None) -> None:
    """Say what a file is if its first bytes show that it is not the text we expect."""
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise MotifdError(f"this is {kind}")
    if head[257:263] in (b"ustar\0", b"ustar "):
        raise MotifdError("this is a tar archive; unpack it")
    if encoding is None:
        for marks, actual in _NOT_UTF8.items():
            if head.startswith(marks):
                raise MotifdError(f"this is {actual.upper()}, not UTF-8; add --encoding {actual}")
        if b"\x1b$B" in head:
            raise MotifdError("this is ISO-2022-JP, not UTF-8; add --encoding iso-2022-jp")
    elif head.startswith(codecs.BOM_UTF8) and "utf-8" not in codecs.lookup(encoding).name:
        raise MotifdError(f"this is UTF-8, not {encoding}; leave out --encoding")


def _open(path: Path | None) -> io.FileIO:
    return io.FileIO(path) if path else io.FileIO(sys.stdin.fileno(), closefd=False)


class _Source:
    """The bytes of an open file. A regular file can be gone through more than once."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self._origin = file.tell() if self.is_file else 0
        self._ready = select.poll()
        self._ready.register(file, select.POLLIN)
        self._ended = False
        self.consumed = 0

    def pieces(self, size: int = PIECE_BYTES) -> Iterator[bytes]:
        if self.is_file:
            self._file.seek(self._origin)
        self.consumed, self._ended = 0, False
        data = self._read(size)
        if data == GZIP[:1]:
            data += self._read(size)
        if data.startswith(GZIP):
            yield from self._unzipped(data, size)
            return
        while data:
            yield data
            data = self._read(size)

    def _read(self, size: int) -> bytes:
        """Waits for the first byte. A pipe holds little, so gathers from a busy one a moment."""
        parts = [self._read_once(size)]
        deadline = time.monotonic() + _GATHER_SECONDS
        while (size := size - len(parts[-1])) and not self._ended and time.monotonic() < deadline:
            if not self._ready.poll(1):
                break
            parts.append(self._read_once(size))
        return b"".join(parts)

    def _read_once(self, size: int) -> bytes:
        if self._ended:  # a terminal reports its end only once
            return b""
        self._ready.poll()  # the pipe may have been left non-blocking
        part = os.read(self._file.fileno(), size)
        self.consumed += len(part)
        self._ended = not part
        return part

    def _unzipped(self, data: bytes, size: int) -> Iterator[bytes]:
        """By zlib, since the gzip module waits to fill its buffer and so would hold up a pipe."""
        produced = 0
        while data := data.lstrip(b"\0") or self._read(size):  # members may be padded
            if data[0] == 0:
                continue
            member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            while not member.eof:
                piece = member.decompress(data, size)
                produced += len(piece)
                if produced > GZIP_FREE_BYTES + GZIP_EXPANSION * self.consumed:
                    raise MotifdError(
                        f"the gzip data expands more than {GZIP_EXPANSION} times; "
                        "if you trust it, pipe it through zcat"
                    )
                data = member.unconsumed_tail
                if piece:
                    yield piece
                elif not member.eof and not (data := self._read(size)):
                    raise EOFError
            data = member.unused_data


def _checked(pieces: Iterator[bytes], encoding: str | None, *, strict: bool) -> Iterator[bytes]:
    """Passes on the pieces of a text. If `strict`, every byte must be valid in the encoding."""
    decoder = text_decoder(encoding)
    line = 1
    for number, piece in enumerate(chain(pieces, [b""])):
        if not number:
            refuse_other_kinds(piece, encoding)
        if strict:
            text = decoder.decode(piece, final=not piece)
            if DAMAGE in text:
                raise _damage(text, line, encoding)
            line += text.count("\n")
        yield piece


def _damage(text: str, first_line: int, encoding: str | None) -> MotifdError:
    at = text.index(DAMAGE)
    if "\0" in text[max(0, at - 1000) : at + 1000]:
        return MotifdError(
            "this is binary data, or text in another encoding; set --format or --encoding"
        )
    line = first_line + text.count("\n", 0, at)
    before = text[max(0, at - 30) : at].rpartition("\n")[2]
    return MotifdError(
        f"line {line}: the {f'bytes after {before!r}' if before else 'first bytes'} are not valid "
        f"{encoding or 'UTF-8'}; name the file's encoding, as in --encoding cp1252, "
        "or pipe the file in to have just such lines rejected"
    )


def _decoded(pieces: Iterator[bytes], decoder: Decoder) -> Iterator[Batch]:
    for piece in chain(filter(None, pieces), [b""]):
        batch = Batch([], [])
        decoder.feed(piece, batch, final=not piece)
        yield batch


def _check_fit(batches: Iterator[Batch], extractor: Extractor) -> None:
    """Refuse a file of which no record suits the settings. The first record usually settles it."""
    misfit = unreadable = None
    for batch in batches:
        if not batch.records:
            unreadable = unreadable or next((reason for _, reason in batch.rejections), None)
        elif reason := extractor.misfit(batch.records):
            misfit = misfit or reason
        else:
            if extractor.infers_date_order(batch.records):
                _check_dates(chain([batch], batches), extractor)
            return
    if reason := misfit or unreadable:
        raise MotifdError(reason)


def _check_dates(batches: Iterator[Batch], extractor: Extractor) -> None:
    """Rejecting the first twelve days of each month would skew the result, so refuse the file."""
    for batch in batches:
        for _, reason in extractor.extract(batch.records).rejections:
            if reason.startswith(AMBIGUOUS):
                raise MotifdError(reason)
