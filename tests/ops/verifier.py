"""Judges what storm.py left in a folder. It knows motifd only through the command line."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

MOTIFD = Path(sys.executable).with_name("motifd")
CALLS = ["--format", "json", "--symbols", "step", "--key", "caller", "--min-support", "6"]
MINING = {
    ("lines", None): ["--min-support", "8"],
    ("calls", None): [*CALLS, "--max-length", "256"],
    ("calls", "itemsets"): [*CALLS, "--bias", "itemsets"],
}
WINDOW = 300


class WrongError(Exception):
    pass


def demand(truth, otherwise):
    if not truth:
        raise WrongError(otherwise)


def motifd(*arguments, stdin=""):
    done = subprocess.run([MOTIFD, *arguments], input=stdin, capture_output=True, text=True)
    demand(not done.returncode, f"motifd {arguments[0]} failed: {done.stdout}{done.stderr}")
    return done.stdout.splitlines()


def supports(patterns):
    return {tuple(each["pattern"]): each["support"] for each in patterns}


def same_records(name, stored, sent):
    lost, extra = Counter(sent) - Counter(stored), Counter(stored) - Counter(sent)
    demand(not lost, f"{name}: {lost.total()} records lost, first {next(iter(lost), '')[:80]}")
    demand(not extra, f"{name}: {extra.total()} doubled, first {next(iter(extra), '')[:80]}")
    demand(stored == sent, f"{name}: records are out of order")


def from_files(files, stored):
    """A feed that ended well stored all, one that gave up nothing, and one killed a prefix."""
    held, expected = set(stored), []
    for file in files:
        lines = file["lines"]
        some = sum(line in held for line in lines)
        expected += lines if file["code"] == 0 else lines[:some] if file["code"] < 0 else []
    return expected


def revisions_heard(path):
    """Each channel's changes by revision. Within a session, none may be passed over."""
    channels, last = defaultdict(dict), {}
    for message in map(json.loads, path.read_text().splitlines()):
        if message is None:
            last = {}
        elif message:
            channel, number = (message["stream"], message.get("bias")), message["revision"]
            demand(number <= last.get(channel, number) + 1, f"{channel} skipped to {number}")
            last[channel] = max(number, last.get(channel, 0))
            changes = {kind: supports(message[kind]) for kind in ("added", "removed", "updated")}
            earlier = channels[channel].setdefault((number, message["part"]), changes)
            demand(earlier == changes, f"{channel} has two different revisions {number}")
    return channels


def replayed(channel, revisions):
    result = {}
    for (number, _), changes in sorted(revisions.items()):
        fits = result.keys().isdisjoint(changes["added"]) and all(
            pattern in result for pattern in changes["removed"] | changes["updated"]
        )
        demand(fits, f"{channel}: revision {number} does not follow from those before it")
        result = {p: n for p, n in result.items() if p not in changes["removed"]}
        result |= changes["added"] | changes["updated"]
    return result


def verify(folder):
    evidence, state = json.loads((folder / "evidence.json").read_text()), folder / "state"
    for log in ("daemon.log", "feeders.log"):
        demand("Traceback" not in (folder / log).read_text(), f"{log} holds a traceback")
    demand("failed" not in (folder / "daemon.log").read_text(), "a stream failed")
    (overview,) = map(json.loads, motifd("status", "--json", "--state", state))
    status = {each["stream"]: each for each in overview["streams"]}
    stored = defaultdict(list)
    for name in status:
        stored[name] = [json.loads(line) for line in motifd("export", name, "--state", state)]
    stored["calls"] = [json.dumps(call) for call in stored["calls"]]
    calls = (folder / "calls.truth").read_text().splitlines()
    sent = {
        "lines": (folder / "lines.truth").read_text().splitlines(),
        "calls": calls[-WINDOW:],
        "files": from_files(evidence["files"], stored["files"]),
        "python": evidence["sent"],
        "plain": evidence["plain"],
    }
    for name, records in sent.items():
        same_records(name, stored[name], records)
    demand(status["calls"]["accepted"] == len(calls), "calls: some were lost or doubled")
    demand(not overview["rejected"], "records were rejected")

    heard = revisions_heard(folder / "heard.jsonl")
    for (name, bias), settings in MINING.items():
        mined = motifd("mine", "-", "--json", *settings, stdin="\n".join(sent[name]))
        expected = supports(map(json.loads, mined))
        found = motifd("patterns", name, "--json", "--state", state, *["--bias", bias] * bool(bias))
        demand(expected, f"{name} has no patterns, so nothing was tested")
        demand(supports(map(json.loads, found)) == expected, f"{name} {bias} differs from mine")
        last = (status[name]["biases"][bias] if bias else status[name])["revision"]
        numbers = {number for number, _ in heard[name, bias]}
        demand(max(numbers, default=0) <= last, f"{name} {bias}: a published revision was undone")
        if evidence["broker"] == "durable":
            demand(numbers == set(range(1, last + 1)), f"{name} {bias}: a revision never came")
            demand(replayed(name, heard[name, bias]) == expected, f"{name} {bias}: replay differs")
        if name == "lines":
            copy = {tuple(pattern): support for pattern, support in evidence["copy"]}
            demand(copy == expected, "the Python client's copy differs from mine")
    motifd("check", "--state", state)
    return f"{overview['accepted']} records and {sum(map(len, heard.values()))} revisions: all well"


if __name__ == "__main__":
    try:
        print(verify(Path(sys.argv[1])))
    except WrongError as error:
        sys.exit(f"WRONG: {error}")
