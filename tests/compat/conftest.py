import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import layerkit as lk


@pytest.fixture
def python(tmp_path):
    """Runs Python with these arguments in a folder that has these files."""

    def run(*arguments, files=None, **options):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        paths = [str(Path(lk.__file__).parents[1]), str(tmp_path / "installed")]
        options |= {"env": os.environ | {"PYTHONPATH": os.pathsep.join(paths)}, "cwd": tmp_path}
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, **options
        )
        return done.returncode, done.stdout, done.stderr

    return run
