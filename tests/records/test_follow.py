import gzip
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from motifd.clients.follow import Follower
from motifd.kernels.errors import MotifdError
from tests.records.support import settings


class Log:
    """A file, the ways in which it gets rotated, and a reader that keeps its cursor."""

    def __init__(self, path, encoding=None, settle_seconds=0, **given):
        self.path = path
        self.options = {"encoding": encoding, "settle_seconds": settle_seconds}
        self.settings = settings(**given)
        self.cursor = self.follower = None
        self.restart()

    def restart(self):
        if self.follower:
            self.follower.close()
        self.follower = Follower(self.path, self.settings, cursor=self.cursor, **self.options)

    def read(self, polls=1000):
        records = []
        while polls and (polled := self.follower.poll()):
            batch, self.cursor = polled
            assert batch.rejections == []
            records += batch.records
            polls -= 1
        return records

    def write(self, data, suffix=""):
        with self.named(suffix).open("ab") as file:
            file.write(data.encode() if isinstance(data, str) else data)

    def named(self, suffix):
        return self.path.with_name(self.path.name + suffix)

    def rotate(self, way):
        for number in range(30, 0, -1):
            for packed in ("", ".gz"):
                if (old := self.named(f".{number}{packed}")).exists():
                    old.rename(self.named(f".{number + 1}{packed}"))
        first = self.named(".1")
        if "copy" in way:
            shutil.copy(self.path, first)
            os.truncate(self.path, 0)
        else:
            self.path.rename(first)
            self.path.touch()
        if "gzip" in way:
            self.write(gzip.compress(first.read_bytes()), ".1.gz")
            shutil.copystat(first, self.named(".1.gz"))
            first.unlink()


WAYS = ["rename", "copy", "rename gzip", "copy gzip"]


@pytest.fixture
def follow(tmp_path):
    logs = []

    def follow(name="app.log", **given):
        logs.append(Log(tmp_path / name, **given))
        return logs[-1]

    yield follow
    for log in logs:
        log.follower.close()


def test_waits_for_the_file_and_for_the_end_of_a_line(follow):
    log = follow()
    assert log.read() == []
    log.write("one\ncafé".encode()[:-1])
    assert log.read() == ["one"]
    log.restart()
    assert log.read() == []
    log.write("é\n".encode()[1:])
    assert log.read() == ["café"]


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_drains_every_rotated_file_in_order(follow, way, down):
    log = follow()
    log.write("older than us\n", ".1")
    log.write("one\n")
    assert log.read() == ["one"]
    for line in ("two\n", "three is longer than all before\n"):
        log.write(line)
        log.rotate(way)
    log.write("four is long enough to pass the old offset\n")
    if down:
        log.restart()
    assert [line.split()[0] for line in log.read()] == ["two", "three", "four"]


@pytest.mark.parametrize(
    "names", [("app.log-20240131", "app.log-20240201"), ("app.2.log", "app.1.log")]
)
def test_other_ways_of_naming_rotated_files(follow, names):
    log = follow()
    log.write("one\n")
    assert log.read() == ["one"]
    for name in names:
        log.write(f"{name}\n")
        log.path.rename(log.path.with_name(name))
    log.path.with_name("app-2.log").write_text("another program's\n")
    log.write("last\n")
    assert log.read() == [*names, "last"]


def test_stays_with_a_renamed_file_until_its_writer_leaves(follow):
    log = follow()
    log.write("one\n")
    assert log.read() == ["one"]
    log.rotate("rename")
    assert log.read() == []
    log.write("late\nno line end", ".1")
    log.write("new\n")
    assert log.read() == ["late", "no line end", "new"]


def test_gives_a_second_writer_time_to_leave(follow):
    log = follow(settle_seconds=3600)
    log.write("one\n")
    assert log.read() == ["one"]
    log.rotate("rename")
    log.write("new\n")
    assert log.read() == []
    log.write("late\n", ".1")
    os.utime(log.named(".1"), (1, 1))
    assert log.read() == ["late", "new"]


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("remove", [Path.unlink, lambda path: os.truncate(path, 0)])
def test_starts_again_when_the_old_lines_are_gone(follow, remove, down):
    log = follow()
    log.write("one\n")
    assert log.read() == ["one"]
    remove(log.path)
    log.write("two, and longer\n")
    if down:
        log.restart()
    assert log.read() == ["two, and longer"]


def test_a_line_that_straddles_copy_and_truncate_stays_whole(follow):
    log = follow()
    log.write("one\nhalf ")
    assert log.read() == ["one"]
    log.rotate("copy")
    log.write("and half\n")
    assert log.read() == ["half and half"]


def test_a_copy_made_before_our_last_read_is_not_read_again(follow):
    log = follow()
    log.write("one\n")
    log.write("one\n", ".1")
    log.write("two\n")
    assert log.read() == ["one", "two"]
    log.named(".1").touch()
    log.path.write_text("three\n")
    assert log.read() == ["three"]


def test_writing_the_same_lines_again_is_not_mistaken_for_the_old_file(follow):
    log = follow()
    for _ in range(3):
        log.write("ping\n")
        assert log.read() == ["ping"]
        log.rotate("rename")
        log.restart()


@pytest.mark.parametrize("way", ["rename", "copy"])
@pytest.mark.parametrize("header", ["id;text\n", ""])
def test_a_header_lasts_through_restarts_and_rotation(follow, way, header):
    log = follow("calls.csv")
    log.write('id;text\n1;a\n2;"b\n')
    assert log.read() == [{"id": "1", "text": "a"}]
    log.restart()
    log.write('b"\n')
    log.rotate(way)
    log.write(header + "3;c\n")
    assert log.read() == [{"id": "2", "text": "b\nb"}, {"id": "3", "text": "c"}]


def test_an_encoding_lasts_through_a_restart(follow):
    log = follow(encoding="utf-16")
    log.write("\ufeffone\n".encode("utf-16-be"))
    assert log.read() == ["one"]
    log.restart()
    log.write("twö\n".encode("utf-16-be"))
    assert log.read() == ["twö"]


def test_what_cannot_be_followed(follow, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "folder").mkdir()
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\n"))
    for name, cause in [("fifo", "regular file"), ("folder", "a folder"), ("a.gz", "compressed")]:
        with pytest.raises(MotifdError, match=cause):
            follow(name).read()
    with pytest.raises(MotifdError, match="saved position"):
        Follower(tmp_path / "a", settings(), cursor=b"junk")


@example("copy", "RrwR")
@given(st.sampled_from(WAYS), st.lists(st.sampled_from("wwrpsR"), max_size=25))
def test_no_line_is_lost_or_doubled(way, steps):
    with tempfile.TemporaryDirectory() as folder:
        log = Log(Path(folder) / "app.log")
        written = ["first"]
        log.write("first\n")
        seen = log.read()
        for number, step in enumerate([*steps, "w", "r"]):
            if step == "w":
                written.append(f"line {number}")
                log.write(written[-1] + "\n")
            elif step in "rp":
                seen += log.read(polls=1 if step == "p" else 1000)
            elif step == "s":
                log.restart()
            else:
                log.rotate(way)
        log.follower.close()
        assert seen == written


def test_rotated_files_are_read_while_there_is_no_new_log(follow):
    log = follow()
    log.write("a\n")
    assert log.read() == ["a"]
    for line in ("b\n", "c\n"):
        log.write(line)
        log.rotate("rename")
    log.path.unlink()
    log.restart()
    assert log.read() == ["b", "c"]
    log.write("d\n")
    assert log.read() == ["d"]
