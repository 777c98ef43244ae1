"""Flags that several commands share. Each group reaches its command as one argument."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

SETTINGS = {
    "format": ("FORMAT", "text, json, csv, msgpack or spmf.  [default: by suffix or content]"),
    "columns": ("A,B", "Column names, for a CSV with no header."),
    "text": ("FIELD", "The field to tokenise.  [default: message, MESSAGE, msg, log or text]"),
    "symbols": ("A,B", "Fields whose whole values are the tokens."),
    "tokens": ("KIND", "words, split, chars, brackets, log or template.  [default: words]"),
    "stop_words": ("A,B", "Tokens to drop before mining."),
    "key": ("FIELD", "The field, or a regex with one group, that joins records into a sequence."),
    "idle": ("TIME", "End a key's sequence after this much silence, such as 30m."),
    "time": (
        "FIELD",
        "The record's time: a field, a regex with one group, or 'leading'. "
        "Add ' as dmy' or ' as mdy' for dates like 03/04/05.",
    ),
    "window": ("N|TIME", "Keep the last N records, or a duration such as 24h.  [default: none]"),
    "count": ("WHAT", "documents or occurrences.  [default: documents, but for --single]"),
    "min_support": ("N|P%", "The least support of a pattern.  [default: 1%]"),
    "min_length": ("N", "Hide shorter patterns."),
    "max_length": ("N|none", "Cut patterns here.  [default: none; live with a key or single, 256]"),
    "max_gap": ("N", "The most tokens that a subsequence may skip at once."),
    "report": ("WHICH", "all, closed or maximal grammars.  [default: all]"),
    "sensitivity": (
        "LEVEL",
        "Of a live stream's alerts: off, low, normal or high.  [default: normal]",
    ),
}
ACCESS = {
    "broker": ("URL", "mqtt://HOST:PORT, or mqtts:// for TLS.  [default: mqtt://127.0.0.1:1883]"),
    "prefix": ("TOPIC", "The first level of every topic.  [default: motifd]"),
    "username": ("NAME", "For the broker."),
    "password_file": ("FILE", "Holds the password for the broker."),
    "ca_file": ("FILE", "The authority that signed the broker's certificate."),
    "cert_file": ("FILE", "A client certificate."),
    "key_file": ("FILE", "The client certificate's key."),
}


class Output(NamedTuple):
    json: bool
    csv: bool
    top: int | None
    productions: bool


def _flag(name: str, metavar: str, help_: str, **more: Any) -> Decorator:
    return click.option(f"--{name.replace('_', '-')}", name, metavar=metavar, help=help_, **more)


def _grouped(
    argument: str, gather: Callable[[dict[str, Any]], object], flags: dict[str, Decorator]
) -> Decorator:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_group(**values: Any) -> Any:
            group = {name: values.pop(name) for name in flags}
            return command(**values, **{argument: gather(group)})

        decorated: Command = with_group
        for flag in reversed(flags.values()):
            decorated = flag(decorated)
        return decorated

    return decorate


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}


def _given_settings(values: dict[str, Any]) -> dict[str, Any]:
    from motifd.daemon.settings import given_settings

    return given_settings(_given(values))


def _output(values: dict[str, Any]) -> Output:
    if values["json"] and values["csv"]:
        raise click.UsageError("give --json or --csv, not both")
    return Output(**values)


def _access(*, from_environment: bool) -> Decorator:
    def variable(name: str) -> str | None:
        return f"MOTIFD_{name.upper()}" if from_environment else None

    flags = {name: _flag(name, *told, envvar=variable(name)) for name, told in ACCESS.items()}
    return _grouped("access", _given, flags)


access, daemon_access = _access(from_environment=True), _access(from_environment=False)
as_json = click.option("--json", "json", is_flag=True, help="Print JSON, one object a line.")
bias = _flag("bias", "NAME", "The grammars of this bias, not the maximal patterns.")
encoding = _flag("encoding", "NAME", "The encoding of the input.  [default: utf-8]")
state = _flag(
    "state", "DIR", "Read this state folder, daemon or no daemon.", type=click.Path(path_type=Path)
)
settings = _grouped(
    "given",
    _given_settings,
    {name: _flag(name, *told) for name, told in SETTINGS.items()}
    | {
        "single": click.option(
            "--single", is_flag=True, default=None, help="All records are one sequence."
        ),
        "masks": click.option(
            *("--masks", "--mask", "masks"),
            metavar="NAME=REGEX",
            multiple=True,
            help="Turn matches into <NAME>, with log or template. Repeatable.",
        ),
        "bias": _flag(
            "bias", "NAME|FILE", "Mine a preset's or a .bias file's grammars.", multiple=True
        ),
    },
)
output = _grouped(
    "output",
    _output,
    {
        "json": as_json,
        "csv": click.option("--csv", is_flag=True, help="Print CSV, safe for a spreadsheet."),
        "top": _flag(
            "top", "N", "Only the first N.  [default: 20 in a table]", type=click.IntRange(0)
        ),
        "productions": click.option("--productions", is_flag=True, help="Add each whole grammar."),
    },
)
