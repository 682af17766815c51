"""tests/c/test_store_contract.c, on every server."""

import os
import subprocess


def test_contract(store, name, build_folder):
    options = "\n".join(f"{key}={value}" for key, value in store.options.items())
    done = subprocess.run(
        [build_folder / "tests" / "c" / "test_store_contract"],
        env={
            **os.environ,
            "CONTRACT_FOLDER": f"{store.root}/{name}",
            "CONTRACT_OPTIONS": options,
            # More than one page; Azure's are the longest.
            "CONTRACT_LISTED": "5010" if store.root.startswith("az") else "1010",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
