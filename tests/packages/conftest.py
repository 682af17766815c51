"""What is shipped, tried outside the checkout. `make test-packages` builds it first."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--from-source", action="store_true", help="also the sdist and git: slow")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("LOCHAN_COMMAND", ROOT / "build" / "lochan")).parent


@pytest.fixture
def run(tmp_path):
    """Runs a program in the test's folder, with nothing of the checkout in its environment."""
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LOCHAN_", "PYTHON"))}

    def run(*arguments, **variables):
        done = subprocess.run(
            list(map(str, arguments)),
            cwd=tmp_path,
            env=clean | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
