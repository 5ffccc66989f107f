"""The guards against tests that check nothing do their job."""

import errno
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import skips
from support import Floor

SKIPPING = {
    "test_function.py": "import pytest\ndef test(): pytest.skip('no reason')",
    "test_marked.py": "import pytest\n@pytest.mark.skip\ndef test(): pass",
    "test_no_cases.py": "import pytest\n@pytest.mark.parametrize('case', [])\ndef test(case): pass",
    "test_whole_file.py": "import pytest\npytest.importorskip('no_such_package')",
    "test_excused.py": "import pytest, skips\nskips.EXCUSED = ('no GPU',)\ndef test(): pytest.skip('no GPU')",
}


@pytest.mark.parametrize(("ci", "summary"), [("", "5 skipped in"), ("true", "1 failed, 1 skipped, 3 errors in")])
def test_a_skip_fails_in_ci_unless_it_is_excused(ci, summary, tmp_path):
    for name, code in SKIPPING.items():
        (tmp_path / name).write_text(code)
    env = os.environ | {"CI": ci, "PYTHONPATH": str(Path(__file__).parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "skips", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
    assert done.returncode == (1 if ci else 0)


def test_only_a_missing_network_counts_as_offline():
    not_cached = FileNotFoundError("not in the cache")
    assert not skips.is_offline(not_cached)
    not_cached.__cause__ = socket.gaierror()
    assert skips.is_offline(not_cached)
    assert not skips.is_offline(OSError(errno.ENOSPC, "No space left on device"))
    assert skips.is_offline(subprocess.CalledProcessError(1, "pip", stderr=b"broken by 'NewConnectionError(...)'"))
    assert not skips.is_offline(subprocess.CalledProcessError(1, "pip", stderr=b"No matching distribution found"))


def run_cases(share, generated, tested):
    with Floor(share) as floor:
        for case in floor.count(range(generated)):
            if case < tested:
                floor.tested += 1
    return floor.tested


def test_a_floor_wants_its_share_and_at_least_one_case():
    assert run_cases(0.5, generated=10, tested=5) == 5
    with pytest.raises(AssertionError, match="4 of 10 cases"):
        run_cases(0.5, generated=10, tested=4)
    with pytest.raises(AssertionError, match="0 of 0 cases"):
        run_cases(0.5, generated=0, tested=0)
