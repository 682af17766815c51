"""Fixtures for the tests of the command and the package.

$LOCHAN_COMMAND names the command under test. The package is the one built beside it.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("LOCHAN_COMMAND", ROOT / "build" / "lochan")).resolve()
PACKAGE_PATH = COMMAND.parent / "python"

runpy.run_path(str(ROOT / "tests" / "python" / "offline.py"))["shut_out_the_cloud"]()
sys.path.insert(0, str(PACKAGE_PATH))
os.environ["PYTHONPATH"] = str(PACKAGE_PATH)
for name in ("LOCHAN_WAREHOUSE", "LOCHAN_THREADS", "LOCHAN_MEMORY_LIMIT"):
    os.environ.pop(name, None)
for name in ("LOCHAN_CACHE_DIR", "LOCHAN_CACHE_LIMIT"):
    os.environ.pop(name, None)
# A sanitizer's report must not pass for an expected failure, whose status is 1.
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
    os.environ.setdefault(name, "exitcode=99")


class Command:
    """Runs `lochan` in a folder."""

    path = str(COMMAND)

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, input=None, status=0, **options):
        """The finished process, with its output as text. A `status` of None accepts any."""
        if isinstance(input, str):
            input = input.encode()
        options = {"cwd": self.folder, "timeout": 120, **options}
        done = subprocess.run(
            [self.path, *map(str, arguments)], input=input or b"", capture_output=True, **options
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert status in (None, done.returncode), f"exit status {done.returncode}: {done.stderr}"
        return done

    def start(self, *arguments, **options):
        """The running process, as from subprocess.Popen."""
        return subprocess.Popen([self.path, *map(str, arguments)], cwd=self.folder, **options)

    def query(self, sql, *flags):
        """The last statement's result, as a pyarrow Table."""
        output = self.folder / ".result.parquet"
        self("sql", "--output", output, *flags, "-f", "-", input=sql)
        with output.open("rb") as file:
            table = pq.ParquetFile(file).read()
        output.unlink()
        return table


@pytest.fixture
def cli(tmp_path):
    return Command(tmp_path)
