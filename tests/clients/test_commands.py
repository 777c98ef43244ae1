import csv
import io
import json
import os
import shutil
import signal
import socket
import subprocess
from functools import partial

import pytest

from tests.fixtures import require
from tests.rig import MOTIFD, free_port, json_lines, motifd, supports, wait_until

TEXT = "the cat sat\nthe cat ran\n\na dog ran\n"
EXPECTED = {("the", "cat"): 2, ("ran",): 2}


def test_mine_prints_json_or_a_table_that_says_what_it_left_out():
    found = json_lines(motifd("mine", "--min-support", 2, "--json", stdin=TEXT).stdout)
    assert supports(found) == EXPECTED
    assert list(found[0]) == ["id", "pattern", "support"]
    table = motifd("mine", "--min-support", 2, "--top", 1, stdin=TEXT).stdout
    assert "the cat" in table
    assert "1 more not shown" in table


def test_tokens():
    shown = motifd("tokens", "--json", "--stop-words", "the,a", stdin=TEXT).stdout
    assert json_lines(shown) == [["cat", "sat"], ["cat", "ran"], ["dog", "ran"]]


def test_explain():
    assert "engine" in motifd("explain", "subsequences").stdout.lower()


@pytest.mark.parametrize("flags", [[], ["--json"], ["--csv"]])
def test_text_stays_text(flags):
    line = "=1+1;=2[bold]\x1b]0;x\x07\x9b2J\u202e\n"
    shown = motifd("mine", "--tokens", "split", "--min-support", 2, *flags, stdin=line * 2).stdout
    assert "[bold]" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
    if flags == ["--json"]:
        assert json.loads(shown)["pattern"] == [line.strip()]
    if flags == ["--csv"]:
        assert next(csv.DictReader(io.StringIO(shown)))["pattern"].startswith("'=1+1;'=2")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("mine missing.txt", "no such file"),
        ("mine --min-support lots", "1 or more"),
        ("mine --min-suport 2", "--min-support"),
        ("mine --bias nothing", "substrings"),
        ("mine --bias nothing.bias", "cannot read"),
        ("mine --max-gap 1 --bias itemsets", "no max_gap"),
        ("status --state .", "no store"),
        ("status a/b", "cannot name a stream"),
        ("status --broker http://127.0.0.1", "mqtt://"),
        ("run --config missing.toml", "cannot read"),
        ("set s", "--min-support"),
    ],
)
def test_a_mistake_is_one_line_with_the_cure(arguments, words, tmp_path):
    done = motifd(*arguments.split(), stdin=TEXT, check=False, cwd=tmp_path)
    assert done.returncode
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert words in done.stderr


def test_a_taken_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = motifd("run", "--state", tmp_path, "--listen", address, "--web", "off", check=False)
    assert done.returncode
    assert done.stderr.count("\n") == 1
    assert "--listen" in done.stderr


def test_an_absent_daemon(broker):
    url = broker.url if broker else f"mqtt://127.0.0.1:{free_port()}"
    done = motifd("feed", "s", "--broker", url, stdin=TEXT, check=False)
    assert done.returncode
    assert done.stderr.count("\n") == 1
    assert "motifd run" in done.stderr


def test_a_fault_in_any_file_stops_feed_before_it_sends(daemon, tmp_path):
    (good := tmp_path / "good.txt").write_text(TEXT)
    assert daemon.cli("feed", "s", good, tmp_path / "missing.txt", check=False).returncode
    assert daemon.json("status")[0]["streams"] == []


def test_a_key_that_no_piped_record_has_is_pointed_out(daemon):
    record = '{"user": "ada", "text": "hello"}'
    assert "user" in motifd("mine", "--key", "usr", stdin=record).stderr
    assert "user" in daemon.cli("feed", "s", "--key", "usr", stdin=record).stderr
    assert not daemon.cli("feed", "t", "--key", "user", stdin=record).stderr


def test_the_store_answers_as_the_daemon_does(daemon):
    daemon.cli("feed", "s", "--min-support", 2, "--bias", "itemsets", stdin=TEXT)
    queries = [
        ("patterns", "s"),
        ("patterns", "s", "--min-support", 1, "--containing", "cat"),
        ("patterns", "s", "--bias", "itemsets", "--productions"),
        ("patterns", "s", "--bias", "itemsets", "--top", 2),
        ("find", "s", "cat ran"),
        ("find", "s", "ran the", "--bias", "itemsets"),
    ]
    live = [daemon.json(*query) for query in queries]
    assert all(live)
    assert supports(live[0]) == EXPECTED
    assert json_lines(daemon.cli("export", "s").stdout) == [t for t in TEXT.splitlines() if t]
    daemon.kill()
    stored = [motifd(*query, "--json", "--state", daemon.state).stdout for query in queries]
    assert list(map(json_lines, stored)) == live


def test_watch_shows_changes_until_interrupted(daemon):
    command = [MOTIFD, "watch", "s", "--json", "--broker", daemon.url]
    # A job that a shell started in the background ignores SIGINT, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed, **pipes) as watch:
        try:
            assert b"watching" in watch.stderr.readline()
            daemon.cli("feed", "s", "--min-support", 2, stdin=TEXT)
            assert supports(json.loads(watch.stdout.readline())["added"]) == EXPECTED
            watch.send_signal(signal.SIGINT)
            assert watch.wait(30) == 130
        finally:
            watch.kill()
        assert b"Traceback" not in watch.stderr.read()


def test_a_pipe_is_fed_as_it_comes(daemon):
    command = [MOTIFD, "feed", "s", "--broker", daemon.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as feed:
        feed.stdin.write(b'{"MESSAGE": "one"}\n')
        feed.stdin.flush()
        wait_until(lambda: daemon.json("status")[0]["records"] == 1)
    assert feed.returncode == 0


def test_follow_resumes_across_rotation_and_its_own_death(daemon, tmp_path):
    log = tmp_path / "app.log"
    log.write_text("one\ntwo\nthr")
    command = [MOTIFD, "feed", "s", log, "--follow", "--broker", daemon.url]

    def stored():
        return json_lines(daemon.cli("export", "s", check=False).stdout)

    with subprocess.Popen(command) as feed:
        try:
            wait_until(lambda: stored() == ["one", "two"])
        finally:
            feed.kill()
    with log.open("a") as file:
        file.write("ee\n")
    log.rename(tmp_path / "app.log.1")
    log.write_text("four\n")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as feed:
        try:
            wait_until(lambda: len(stored()) >= 4)
        finally:
            feed.terminate()
    assert (feed.returncode, stored()) == (0, ["one", "two", "three", "four"])


def test_mosquitto_s_own_tools_are_enough(any_daemon):
    require(shutil.which("mosquitto_rr"), "Mosquitto's clients")
    place = ["-h", "127.0.0.1", "-p", str(any_daemon.port), "-V", "311"]

    def run(tool, *arguments, stdin=None):
        command = [f"mosquitto_{tool}", *place, *arguments]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=30
        ).stdout

    def retained(topic):
        return json.loads(run("sub", "-t", topic, "-C", "1"))

    topics = ["-t", "motifd/s/changes", "-t", "motifd/s/rejected", "-t", "motifd/status", "-v"]
    with subprocess.Popen(["mosquitto_sub", *place, *topics], stdout=subprocess.PIPE) as listener:
        try:
            listener.stdout.readline()  # the retained status shows that it has subscribed
            run(
                "pub", "-t", "motifd/s/in", "-q", "1", "-l", stdin='a b\n{"x": 1}\n{"log": "a b"}\n'
            )
            heard = {}
            while len(heard.keys() - {"motifd/status"}) < 2:
                topic, payload = listener.stdout.readline().decode().split(" ", 1)
                heard[topic] = json.loads(payload)
        finally:
            listener.kill()
    assert supports(heard["motifd/s/changes"]["added"]) == {("a", "b"): 2}
    assert heard["motifd/s/rejected"]["reason"].endswith("from: x")
    wait_until(lambda: retained("motifd/s/patterns")["total"] == 1)
    wait_until(lambda: retained("motifd/status")["rejected"] == 1)
    asked = ["-t", "motifd/s/request/find", "-e", "motifd/s/reply/find", "-m", '{"text": "b"}']
    assert json.loads(run("rr", *asked))["support"] == 2


def test_a_suffix_counts_before_the_format_of_an_earlier_feed(daemon, tmp_path):
    (objects := tmp_path / "more.jsonl").write_text('{"message": "a b", "level": "info"}\n')
    daemon.cli("feed", "s", "--format", "text", stdin="a b\n")
    daemon.cli("feed", "s", objects)
    assert daemon.json("status", "s")[0]["tokens"] == 4


def test_follow_refuses_what_would_lose_or_double_lines(daemon, tmp_path):
    (log := tmp_path / "app.log").write_text('{"body": "a b"}\n')
    assert "body" in daemon.cli("feed", "s", log, "--follow", check=False).stderr
    assert daemon.json("status", "s")[0]["rejected"] == 0
    assert "twice" in daemon.cli("feed", "s", log, f"{log}.1", "--follow", check=False).stderr


def test_an_open_pipe_hears_of_rejections_and_of_a_refusal(daemon):
    command = [MOTIFD, "feed", "s", "--broker", daemon.url]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as feed:
        feed.stdin.write(b'{"body": "a b"}\n')
        assert b"rejected" in feed.stderr.readline()
        daemon.cli("drop", "s")
        feed.stdin.write(b"more\n")
        assert feed.wait(30) == 1


def test_a_shell_completes_flags():
    assert "_MOTIFD_COMPLETE=bash_complete" in motifd("completion", "bash").stdout
    asked = {"_MOTIFD_COMPLETE": "bash_complete", "COMP_WORDS": "motifd mine --min-s"}
    assert motifd(env=os.environ | asked | {"COMP_CWORD": "2"}).stdout == "plain,--min-support\n"
