"""Keeps a process and its children, peers included, from every host but loopback."""

import os


def shut_out_the_cloud() -> None:
    """Hides the user's own cloud settings, and switches off the look-ups of metadata services."""
    vendors = ("AWS_", "AZURE_", "AZURITE_", "GOOGLE_", "GCE_", "IDENTITY_", "STORAGE_EMULATOR_")
    for name in [*os.environ]:
        if name.startswith(vendors) or name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            del os.environ[name]
    os.environ.update(
        LOCHAN_METADATA_LOOKUPS="false",
        LOCHAN_ALLOWED_HOSTS="127.0.0.1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_CONFIG_FILE=os.devnull,
        CLOUDSDK_CONFIG=os.devnull,
        NO_GCE_CHECK="true",
    )
