"""tests/c/test_store_contract.c, on every server."""

import os
import subprocess

import proxy
import servers


def check(build_folder, folder, options, listed):
    done = subprocess.run(
        [build_folder / "tests" / "c" / "test_store_contract"],
        env={
            **os.environ,
            "CONTRACT_FOLDER": folder,
            "CONTRACT_OPTIONS": "\n".join(f"{key}={value}" for key, value in options.items()),
            "CONTRACT_LISTED": str(listed),
        },
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_contract(store, name, build_folder):
    """A page has 1,000 names, but Azure's has 5,000, which would take its emulator minutes."""
    listed = 20 if store.root.startswith("az:") else 1010
    check(build_folder, f"{store.root}/{name}", store.options, listed)


def test_contract_on_azure_with_a_signature_and_short_pages(azure, name, build_folder):
    def shorten(exchange):
        if "comp=list" in exchange.path and "maxresults" not in exchange.path:
            exchange.path += "&maxresults=7"
        exchange.forward()

    with proxy.serving(shorten, azure.port) as server:
        options = azure.via(server.port).options
        del options["azure_storage_account_key"]
        options["azure_storage_sas_token"] = servers.azure_signature()
        check(build_folder, f"{azure.root}/{name}", options, 30)
    assert any("marker=" in trip.target for trip in server.trips)
