"""Real servers on loopback, from the folder that scripts/install-services fills."""

import base64
import contextlib
import getpass
import hashlib
import hmac
import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("LOCHAN_SERVICES", HERE.parents[1] / ".services"))

S3_KEY_ID, S3_SECRET = "lochan-tests", "not/a+real/secret"
AZURE_ACCOUNT, AZURE_KEY = "lochantests", base64.b64encode(b"not a real key" * 4).decode()


@dataclass
class Store:
    """A server with one empty bucket."""

    root: str
    port: int
    options: dict[str, str]

    def via(self, port):
        """The same store, reached through a proxy on this port."""
        old, new = f"127.0.0.1:{self.port}", f"127.0.0.1:{port}"
        options = {key: value.replace(old, new) for key, value in self.options.items()}
        return Store(self.root.replace(old, new), port, options)

    def flags(self, **changes):
        """The command's flags for these options. None takes one away."""
        options = {**self.options, **changes}.items()
        return [f"--storage-option={key}={value}" for key, value in options if value is not None]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(method, url, body=None, headers=None):
    request = urllib.request.Request(url, body, headers or {}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return reply.read()


@contextlib.contextmanager
def running(command, folder, prepare, environment=None):
    """Runs a server until the block ends. `prepare` is tried until it no longer raises."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*map(str, command)],
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 300
        while True:
            try:
                prepare()
                break
            except OSError as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]}: {log.read_text()[-3000:]}") from error
                time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


def sign_s3(method, target, headers):
    """The headers with a signature, made without lochan's code."""
    path, _, query = target.partition("?")
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {key.lower(): value for key, value in headers.items()}
    headers |= {"x-amz-date": now, "x-amz-content-sha256": "UNSIGNED-PAYLOAD"}
    names = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
    lines = [method, path, "&".join(sorted(query.split("&")))]
    lines += [f"{name}:{headers[name]}" for name in names]
    lines += ["", ";".join(names), "UNSIGNED-PAYLOAD"]
    scope = [now[:8], "us-east-1", "s3", "aws4_request"]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{S3_SECRET}".encode()
    for step in (*scope, f"AWS4-HMAC-SHA256\n{now}\n{'/'.join(scope)}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={S3_KEY_ID}/{'/'.join(scope)}, "
        f"SignedHeaders={';'.join(names)}, Signature={key.hex()}"
    )
    return headers


def ask_s3(port, method, target, body=None):
    headers = sign_s3(method, target, {"host": f"127.0.0.1:{port}"})
    return fetch(method, f"http://127.0.0.1:{port}{target}", body, headers)


@contextlib.contextmanager
def minio(folder):
    port = free_port()
    command = [HOME / "minio/bin/minio", "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    environment = {
        "MINIO_ROOT_USER": S3_KEY_ID,
        "MINIO_ROOT_PASSWORD": S3_SECRET,
        "MINIO_SITE_REGION": "us-east-1",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    options = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": S3_KEY_ID,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    with running(command, folder, lambda: ask_s3(port, "PUT", "/lake"), environment):
        yield Store("s3://lake", port, options)


def azure_signature():
    """A shared access signature for the whole account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z"}
    fields |= {"sip": "", "spr": "", "sv": "2019-12-12"}
    text = "\n".join([AZURE_ACCOUNT, *fields.values(), ""])
    digest = hmac.digest(base64.b64decode(AZURE_KEY), text.encode(), "sha256")
    fields["sig"] = base64.b64encode(digest).decode()
    return urllib.parse.urlencode({key: value for key, value in fields.items() if value})


@contextlib.contextmanager
def azurite(folder):
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}/{AZURE_ACCOUNT}"
    command = [HOME / "azurite/node_modules/.bin/azurite-blob", "--silent", "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--blobHost", "127.0.0.1", "--blobPort", port]
    container = f"{endpoint}/lake?restype=container&{azure_signature()}"
    options = {
        "azure_storage_endpoint": endpoint,
        "azure_storage_account_name": AZURE_ACCOUNT,
        "azure_storage_account_key": AZURE_KEY,
        "azure_allow_http": "true",
    }
    accounts = {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    with running(command, folder, lambda: fetch("PUT", container), accounts):
        yield Store("az://lake", port, options)


@contextlib.contextmanager
def fake_gcs(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [HOME / "gcs/fake-gcs-server", "-scheme", "http", "-host", "127.0.0.1", "-port", port]
    command += ["-backend", "memory", "-external-url", url, "-log-level", "error"]
    key = json.dumps({"gcs_base_url": url, "disable_oauth": True})
    with running(command, folder, lambda: fetch("POST", f"{url}/storage/v1/b", b'{"name":"lake"}')):
        yield Store("gs://lake", port, {"google_service_account_key": key})


@contextlib.contextmanager
def hadoop(folder):
    port = free_port()
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
    command += ["-cp", HOME / "hadoop/*", HERE / "MiniCluster.java", folder / "data", port]

    def check():
        if "the cluster is up" not in (folder / "server.log").read_text():
            raise OSError("not yet")
        fetch("GET", f"http://127.0.0.1:{port}/webhdfs/v1/?op=GETFILESTATUS")

    with running(command, folder, check):
        yield Store(f"webhdfs://127.0.0.1:{port}/lake", port, {"hdfs_user": getpass.getuser()})
