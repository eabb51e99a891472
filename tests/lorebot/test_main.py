import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize("layout", ["{}.py", "{}/__init__.py"])
def test_python_m_works_beside_modules_with_our_names(tmp_path, layout):
    for name in ("bot", "adapters", "memory_store"):
        (path := tmp_path / layout.format(name)).parent.mkdir(exist_ok=True)
        path.write_text("raise SystemExit('The wrong module was imported.')")
    (tmp_path / "leave.md").write_text("Five days carry over.")
    command = [sys.executable, "-m", "lorebot", "docs", "add", "leave.md", "--all-channels", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)  # a child process reads the file
    assert done.returncode == 0 and json.loads(done.stdout)["added"] == 1, done.stderr
