import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """import pytest
def test_expected(): pytest.skip("this file system has no unnamed files")
@pytest.mark.xfail
def test_known_fault(): assert False
def test_in_the_body(): pytest.skip("no time")
@pytest.mark.skipif(True, reason="needs two cores")
def test_by_a_mark(): pass
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("flags", "status", "summary"),
    [
        ("", 0, "4 skipped, 1 xfailed"),
        ("--fail-unexpected-skips", 1, "1 failed, 1 skipped, 1 xfailed, 2 errors"),
        ("--fail-unexpected-skips -n 1", 1, "1 failed, 1 skipped, 1 xfailed, 2 errors"),
    ],
)
def test_unexpected_skips_fail_on_request(tmp_path, flags, status, summary):
    (tmp_path / "test_a.py").write_text(TESTS)
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('not_installed')")
    (tmp_path / "skips.py").write_text(Path(__file__).with_name("skips.py").read_text())
    (tmp_path / "conftest.py").write_text("pytest_plugins = ['skips']")
    line = f"-m pytest -q --continue-on-collection-errors {flags}".split()
    done = subprocess.run([sys.executable, *line], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1].split(" in ")[0]) == (status, summary)
