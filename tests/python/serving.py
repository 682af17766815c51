"""A server on loopback, for the tests of its clients."""

import contextlib
import re
import subprocess

EVERY_TYPE = (
    "SELECT true b, 1Y y, 2S s, 3 i, 4L l, 0.1F f, 0.5D d, 12.30 n, 'é' t, X'00FF' x, "
    "DATE '2024-02-29' dt, TIMESTAMP '2024-02-29 01:02:03.5' ts, array(1, NULL) a, "
    "map('k', 'v') m, named_struct('p', 1) r"
)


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
