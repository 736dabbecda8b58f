"""Runs the examples of docs/usage.md, in order, in one folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "usage.md"


def test_the_examples_run(tmp_path):
    examples = re.findall(r"^```(python|sh)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    assert {language for language, _ in examples} == {"python", "sh"}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for language, code in examples:
        line = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
        subprocess.run(line, cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
