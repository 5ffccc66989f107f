"""Imports run one way."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src/pairsmith"
# A room may import only from the rows below its own.
ROOMS = [
    ["__main__"],
    ["cli"],
    ["adaptation"],
    ["training"],
    ["evaluation", "exports", "shards", "checks"],
    ["tokenizer"],
    ["formats"],
    ["folders", "inputs", "decoding"],
    ["encoding", "counting"],
    ["models"],
    ["splitting"],
    ["patterns"],
    ["spec", "corpus"],
    ["json_file"],
    ["native", "output", "arguments"],
    ["errors", "own_files", "wording"],
]
LEVEL = {room: level for level, row in enumerate(ROOMS) for room in row}
MODULES = sorted(set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"})


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.removeprefix("cython.cimports.")
            yield from ([*module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(SOURCE)))
def test_imports_run_one_way(path):
    room = path.relative_to(SOURCE).parts[0].removesuffix(".py")
    used = {name[1] for name in imports(path) if name[0] == "pairsmith" and len(name) > 1} - {room, "__version__"}
    assert {other for other in used if LEVEL[other] <= LEVEL[room]} == set()


def test_it_is_python():
    assert [path for path in SOURCE.rglob("*") if path.suffix in (".c", ".h", ".cpp", ".rs", ".pyx")] == []
