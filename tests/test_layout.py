"""Imports run one way: clients, then daemon, then store and kernels, which know only themselves."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ALLOWED = {
    "kernels": {"kernels"},
    "store": {"store"},
    "daemon": {"daemon", "store", "kernels"},
    "clients": {"clients", "daemon", "store", "kernels"},
}
IMPORT = re.compile(r"^\s*(?:from|c?import) (motifd(?:\.\w+)?|\.+)", re.MULTILINE)
OWNERS = {"lmdb": "store", "click": "clients", "rich": "clients"}


def sources(layer):
    return [
        path for path in (ROOT / layer).rglob("*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd")
    ]


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_from_those_below(layer):
    used = {
        (path.name, name) for path in sources(layer) for name in IMPORT.findall(path.read_text())
    }
    allowed = {f"motifd.{other}" for other in ALLOWED[layer]}
    assert used
    assert {(file, name) for file, name in used if name not in allowed} == set()


@pytest.mark.parametrize(("library", "owner"), OWNERS.items())
def test_a_library_stays_in_its_layer(library, owner):
    imports = re.compile(rf"^\s*(from|import) {library}\b", re.MULTILINE)
    users = {layer for layer in ALLOWED for p in sources(layer) if imports.search(p.read_text())}
    assert users == {owner}
