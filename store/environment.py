"""Opening LMDB safely. Left to itself, it takes an empty file for new and dies on a short one."""

import contextlib
import fcntl
import mmap
import os
import secrets
import stat
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

import lmdb
import msgspec

from motifd.store.schema import FORMAT, TABLES, ChecksumError, key, sealed

DATA = "data.mdb"
FILES = {DATA, "lock.mdb", "draft.mdb", "daemon.lock"}
FIRST_MAP_BYTES = 64 << 20
OPTIONS: dict[str, Any] = {"max_dbs": 32, "max_readers": 1024, "mode": 0o600, "lib_version": 0}
DAMAGE = (
    *(lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError, lmdb.PageNotFoundError),
    *(lmdb.NotFoundError, lmdb.IncompatibleError, lmdb.BadTxnError, lmdb.CursorFullError),
    *(ChecksumError, msgspec.DecodeError),
)
READ_EVERY_PAGE = (
    "import lmdb, os, sys;"
    "store = lmdb.open(sys.argv[1], readonly=True, lib_version=0);"
    "store.copyfd(os.open(os.devnull, os.O_WRONLY), compact=True)"
)


class StoreError(Exception):
    """The store cannot be opened or written. The message names the cause and the cure."""


class NoRoomError(StoreError):
    """A commit changed nothing, and may be tried again."""


def claim(folder: Path) -> IO[bytes]:
    """Make the folder private, and lock out other daemons for as long as the file is open."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private(folder)
        lock = os.fdopen(os.open(folder / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600), "wb")
    except OSError as error:
        raise StoreError(f"cannot use {folder}: {error.strerror}; name another folder") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise StoreError(
            f"another motifd is already using {folder}: stop it, or give another --state"
        ) from None
    return lock


def open_environment(folder: Path, *, readonly: bool) -> lmdb.Environment:
    try:
        if not (folder / DATA).exists():
            if readonly:
                raise StoreError(f"there is no store in {folder}: give the --state of `motifd run`")
            _create(folder)
        if (folder / DATA).stat().st_size < 2 * mmap.PAGESIZE:
            raise damaged(folder, "it is empty or truncated")
        environment = lmdb.open(
            str(folder), readonly=readonly, map_size=FIRST_MAP_BYTES, create=False, **OPTIONS
        )
        try:
            _check_length(environment, folder)
            _check_format(environment, folder)
        except BaseException:
            environment.close()
            raise
    except DAMAGE as error:
        raise damaged(folder, str(error)) from None
    except (OSError, lmdb.Error) as error:
        raise StoreError(f"cannot open the store in {folder}: {error}") from None
    return environment


def damaged(folder: Path, how: str) -> StoreError:
    return StoreError(
        f"{folder / DATA} is damaged ({how}): restore a backup, or move it away to start afresh"
    )


def _make_private(folder: Path) -> None:
    """A folder with other uses, such as /tmp, is left alone. Our files are private anyway."""
    entries = {path.name for path in folder.iterdir()} - {"lost+found"}
    for name in entries & FILES:
        (folder / name).chmod(0o600)
    if entries <= FILES and not folder.stat().st_mode & stat.S_ISVTX:
        with contextlib.suppress(PermissionError):  # it is someone else's
            folder.chmod(0o700)


def _create(folder: Path) -> None:
    """Build it under another name, so that a crash leaves a whole store or none."""
    draft = folder / "draft.mdb"
    draft.unlink(missing_ok=True)
    with lmdb.open(str(draft), subdir=False, lock=False, **OPTIONS) as environment:
        tables = {name: environment.open_db(name.encode()) for name in TABLES}
        with environment.begin(tables["meta"], write=True) as transaction:
            transaction.put(key("format"), msgspec.msgpack.encode(FORMAT))
            identity = msgspec.msgpack.encode(secrets.token_hex(8))
            transaction.put(key("id"), sealed(key("id"), identity))
    draft.rename(folder / DATA)
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def _check_length(environment: lmdb.Environment, folder: Path) -> None:
    expected = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
    if (folder / DATA).stat().st_size >= expected:
        return
    # LMDB may leave free pages at the end unwritten. Only reading tells that from a cut, and
    # reading past the end kills the process, so another one does it.
    probe = [sys.executable, "-P", "-c", READ_EVERY_PAGE, str(folder)]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        raise damaged(folder, "it is truncated")


def _check_format(environment: lmdb.Environment, folder: Path) -> None:
    try:
        with environment.begin(environment.open_db(b"meta", create=False)) as transaction:
            found = msgspec.msgpack.decode(transaction.get(key("format"), b""), type=int)
    except (lmdb.NotFoundError, msgspec.DecodeError):
        raise damaged(folder, "it is not a motifd store") from None
    if found != FORMAT:
        raise StoreError(
            f"the store in {folder} has format {found}, and this motifd reads {FORMAT}: "
            "upgrade motifd"
        )
