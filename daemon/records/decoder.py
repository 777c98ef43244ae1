"""Bytes in, records out: for messages, files and pipes alike."""

import codecs
import io
import json
import re
import zlib
from pathlib import PurePath

import msgspec

from motifd.daemon.limits import MESSAGE_BYTES, MESSAGE_RECORDS, MESSAGE_REJECTIONS, MIB
from motifd.daemon.records.lines import DAMAGE, LineParser, SpmfParser
from motifd.daemon.records.model import Batch, Rejection
from motifd.daemon.records.objects import JsonParser
from motifd.daemon.records.packed import PackedParser
from motifd.daemon.records.tables import CsvParser
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError

GZIP = b"\x1f\x8b"
_PIECE = MIB // 4
_TOO_MANY = f"the message has over {MESSAGE_RECORDS:,} records, or too many wide rows; split it"
_TOO_BROKEN = (
    f"over {MESSAGE_REJECTIONS:,} records were rejected, so the rest of the message was not read; "
    "check its format"
)
_SUFFIXES = {
    "txt": "text",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "csv": "csv",
    "tsv": "csv",
    "msgpack": "msgpack",
    "mpk": "msgpack",
    "spmf": "spmf",
}
_Parser = LineParser | SpmfParser | JsonParser | CsvParser | PackedParser
_State = tuple[_Parser, tuple[bytes, int], bool]

codecs.register_error("motifd.mark", lambda error: (DAMAGE, error.end))


class Decoder:
    """Decodes one input, given in pieces that may end anywhere.

    A bad record becomes a Rejection. A fault that leaves the rest unreadable is a MotifdError.
    """

    def __init__(self, settings: Settings, name: str = "", encoding: str | None = None) -> None:
        """`name` is the file's, for its suffix."""
        self._settings = settings
        self._format = format_of(settings, name)
        self._parser = _parser(self._format)
        self._text = io.IncrementalNewlineDecoder(text_decoder(encoding), translate=True)
        self._started = False

    def feed(self, data: bytes, out: Batch, *, final: bool = False) -> None:
        """Add to `out` the records that this piece completes."""
        if isinstance(self._parser, PackedParser):
            self._parser.feed(data, out, final=final)
            return
        text = self._text.decode(data, final)
        if not self._started:
            # A log that was truncated under its writer starts with a run of NULs.
            text = text.lstrip("\ufeff\0")
            self._started = bool(text)
            _refuse_nuls(text[:4096])
        # Files put end to end keep their byte-order marks.
        self._parser.feed(text.replace("\ufeff", ""), self._settings, out, final=final)

    def end_file(self, out: Batch) -> None:
        """Finish this input, and get ready for the next generation of the same log."""
        self.feed(b"", out, final=True)
        old, self._parser = self._parser, _parser(self._format)
        if isinstance(old, CsvParser):
            self._parser = old.successor()
        self._text.reset()
        self._started = False

    def outgrew_message(self, out: Batch) -> bool:
        """Whether the input so far is more work or more memory than one message may be."""
        # Each row carries the names of its columns.
        names = self._parser.names if isinstance(self._parser, CsvParser) else []
        return (
            len(out.records) > MESSAGE_RECORDS
            or self._parser.steps > 2 * MESSAGE_RECORDS
            or len(out.records) * len(",".join(names)) > 4 * MESSAGE_BYTES
        )

    def save(self) -> str:
        """All that `restore` needs to go on from here."""
        state = (self._parser, self._text.getstate(), self._started)
        return json.dumps(msgspec.to_builtins(state))  # msgspec's JSON refuses DAMAGE

    def restore(self, saved: str) -> None:
        self._parser, text, self._started = msgspec.convert(json.loads(saved), _State)
        self._text.setstate(text)


def format_of(settings: Settings, name: str) -> str | None:
    """None if there is nothing to go by."""
    if settings.format:
        return settings.format
    # Rotation adds numbers and dates: calls.csv.1.gz
    stem = re.sub(r"([-._]\d+|\.gz)*$", "", PurePath(name).name.lower())
    by_suffix = _SUFFIXES.get(PurePath(stem).suffix[1:])
    if by_suffix in (None, "text") and settings.columns:
        return "csv"
    return None if by_suffix == "text" and (settings.text or settings.symbols) else by_suffix


def text_decoder(encoding: str | None) -> codecs.IncrementalDecoder:
    """Puts DAMAGE in the place of invalid bytes."""
    try:
        "\n".encode(encoding or "utf-8").decode(encoding or "utf-8", "motifd.mark")
    except (LookupError, ValueError):
        raise MotifdError(
            f"there is no text encoding {encoding!r}; try utf-8, utf-16, cp1252 or gb18030"
        ) from None
    return codecs.getincrementaldecoder(encoding or "utf-8")("motifd.mark")


def decode_message(payload: bytes, settings: Settings) -> Batch:
    """The records of one message. Never raises: what cannot be read is a Rejection."""
    out = Batch([], [])
    start = 0
    try:
        if payload.startswith(GZIP):
            payload = _unzipped(payload)
        if len(payload) > MESSAGE_BYTES:
            raise MotifdError(f"the message holds more than {MESSAGE_BYTES // MIB} MiB; split it")
        decoder = Decoder(settings)
        for start in range(0, len(payload), _PIECE):
            if len(out.rejections) > MESSAGE_REJECTIONS:
                raise MotifdError(_TOO_BROKEN)
            end = start + _PIECE
            decoder.feed(payload[start:end], out, final=end >= len(payload))
            if decoder.outgrew_message(out):
                out, start = Batch([], []), 0  # all or nothing, so that it can be sent again
                raise MotifdError(_TOO_MANY)
    except MotifdError as error:
        rest = payload[start : start + 1000].decode(errors="replace")
        out.rejections.append(Rejection.of(rest, error))
    return out


def _parser(format: str | None) -> _Parser:
    if format is None:
        return JsonParser(mixed=True)
    parsers: dict[str, type[_Parser]] = {
        "text": LineParser,
        "json": JsonParser,
        "csv": CsvParser,
        "msgpack": PackedParser,
        "spmf": SpmfParser,
    }
    return parsers[format]()


def _refuse_nuls(head: str) -> None:
    """Without a byte-order mark, UTF-16 can pass for UTF-8 with a NUL after each letter."""
    if "\0" in head and len(re.findall("\0+", head)) > max(1, len(head) / 5):
        raise MotifdError(
            "this is binary data, or text in UTF-16 or UTF-32; "
            "convert it to UTF-8, or name its encoding, as in --encoding utf-16-le"
        )


def _unzipped(payload: bytes) -> bytes:
    """At most one byte more than a message may hold."""
    import gzip

    try:
        return gzip.GzipFile(fileobj=io.BytesIO(payload)).read(MESSAGE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise MotifdError(f"the gzip data is damaged ({error}); send it again") from None
