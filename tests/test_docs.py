"""The manual is true: its sessions and programs run, and its commands and links exist."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from motifd.clients.cli import motifd as command_line
from tests.rig import MOTIFD

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(command, daemon):
    path = f"{Path(MOTIFD).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MOTIFD_BROKER": daemon.url}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["README.md", "docs/commands.md", "docs/settings.md"])
def test_a_session_prints_what_it_shows(name, daemon):
    steps = re.split(r"^\$ ", "".join(blocks(ROOT / name, "console")), flags=re.MULTILINE)[1:]
    assert steps
    for command, _, shown in (step.partition("\n") for step in steps):
        printed = run(["sh", "-c", command], daemon)
        assert printed == shown or not shown


def test_the_python_page_runs(daemon):
    program = "\n".join(blocks(ROOT / "docs/python.md", "python"))
    assert run([sys.executable, "-c", f"{program}\nprint('done')"], daemon) == "done\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_flags_exist(page):
    text = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|\$ |\| )motifd ([a-z].*)", text, re.MULTILINE):
        name, *words = shlex.split(line.split(" | ")[0], comments=True)
        known = {flag for option in command_line.commands[name].params for flag in option.opts}
        assert {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
