"""Every example in the source runs, and gives what it shows.

An example has its module's names, `pairsmith`, and GPT-2 as `tok`. It runs in a folder of its own, which holds
corpus/ (the built-in passages, as en.txt, hi.txt and so on), hindi/, and a small saved tokenizer in out/.
"""

import ast
import doctest
import importlib
import shutil
from pathlib import Path

import pytest
from support import SUITE

import pairsmith

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")

SOURCE = Path(__file__).parent.parent / "src"


def docstrings_with_examples():
    """They are taken from the files, since doctest's own finder misses those of compiled classes and of attributes."""
    for path in sorted(SOURCE.glob("pairsmith/**/*.py")):
        module = ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and ">>>" in str(node.value.value):
                yield pytest.param(module, path, node.lineno, node.value.value, id=f"{module}:{node.lineno}")


@pytest.fixture(scope="module")
def files(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("examples")
    texts = {f"corpus/{name}.txt": text for name, text in SUITE.items()} | {"hindi/news.txt": SUITE["hi"] * 2}
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    small.save(folder / "out")
    return folder


@pytest.mark.parametrize(("module", "path", "line", "docstring"), list(docstrings_with_examples()))
def test_example(module, path, line, docstring, files, loaded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names = vars(importlib.import_module(module)) | {"pairsmith": pairsmith}
    if "tok" in docstring:  # the others run without a download
        names["tok"] = loaded("gpt2")
    test = doctest.DocTestParser().get_doctest(docstring, names, module, str(path), line - 1)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    result = runner.run(test, out=report.append)
    assert result.attempted and not result.failed, "".join(report)
