import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_killed_run_recovers_to_true_samples_that_replay():
    """A few kills of each kind. Without arguments, the tool makes hundreds."""
    command = [sys.executable, "-m", "tools.crash", "2", "5"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("Killed") == 3
