"""When a test may be skipped. In CI, a skip is a failure unless its reason is in EXCUSED."""

import os
import re
import shutil
import socket
import subprocess

import pytest

EXCUSED = ()
"""The reasons that CI cannot help. There are none: .ci/run provides the network, the programs and the shared folder."""

_PIP_IS_OFFLINE = re.compile("NewConnectionError|NameResolutionError|ConnectTimeoutError|ProxyError")


def program(name):
    """The path of an outside program. Without it, the test is skipped."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def is_offline(error):
    """Whether a download failed for want of a network, and not for a full disk, a wrong name or a bug."""
    if isinstance(error, subprocess.CalledProcessError):
        return bool(_PIP_IS_OFFLINE.search(str(error.stderr)))
    if isinstance(error, ConnectionError | TimeoutError | socket.gaierror):
        return True
    cause = error.__cause__ or error.__context__
    return cause is not None and is_offline(cause)


def _fail_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, message = report.longrepr
        reason = message.removeprefix("Skipped: ")
        if reason not in EXCUSED:
            report.outcome = "failed"
            report.longrepr = f"skipped in CI: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A whole file can be skipped too."""
    return _fail_if_skipped_in_ci((yield))
