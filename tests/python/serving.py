"""A server on loopback, for the tests of its clients."""

import contextlib
import mmap
import re
import subprocess
from pathlib import Path

EVERY_TYPE = (
    "SELECT true b, 1Y y, 2S s, 3 i, 4L l, 0.1F f, 0.5D d, 12.30 n, 'é' t, X'00FF' x, "
    "DATE '2024-02-29' dt, TIMESTAMP '2024-02-29 01:02:03.5' ts, array(1, NULL) a, "
    "map('k', 'v') m, named_struct('p', 1) r, TIMESTAMP_NTZ '2024-03-01 04:05:06' ntz, "
    "parse_json('{\"v\":[1.5]}') v"
)
UNSTORED_TYPES = "INTERVAL '1 02:03:04' DAY TO SECOND dts, INTERVAL '1-2' YEAR TO MONTH ym"


def make_keys(folder):
    """Writes `cert` and `key`, and returns the flags that use them."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-keyout key -out cert -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    return ["--tls-certificate", "cert", "--tls-key", "key"]


def resident_bytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE


@contextlib.contextmanager
def serve(cli, *flags):
    process = cli.start("serve", "--port", 0, *flags, stderr=subprocess.PIPE, text=True)
    try:
        process.port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        yield process
        process.terminate()
        assert process.wait(60) == 0, process.stderr.read()
    finally:
        process.kill()
        process.wait()
        process.stderr.close()
