"""The command on a terminal, and under signals."""

import os
import pty
import select
import signal
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PATIENCE = 60


class Terminal:
    def __init__(self, cli, *arguments):
        self.master, slave = pty.openpty()
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        environment = {"TERM": "xterm", "HOME": cli.folder, "LC_ALL": "C"}
        self.process = cli.start(*arguments, env=environment, start_new_session=True, **streams)
        os.close(slave)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text):
        """What was shown before the text."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def run(self, text):
        """What the shell shows for a line, up to its next prompt."""
        self.type(text + "\n")
        self.expect("\n")
        return self.expect("lochan> ")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def long_input(tmp_path):
    """Arguments that name far more rows than a test waits for."""
    folder = tmp_path / "in"
    folder.mkdir()
    pq.write_table(pa.table({"n": range(1_000_000)}), folder / "0.parquet")
    for number in range(1, 1000):
        os.link(folder / "0.parquet", folder / f"{number}.parquet")
    return folder


def test_the_shell(cli):
    with Terminal(cli) as terminal:
        terminal.expect("lochan> ")
        terminal.type("CREATE TEMP VIEW v AS\n")
        terminal.expect("...> ")
        terminal.type("SELECT 6 * 7 AS answer;\nSELECT nothing;\n")
        terminal.expect("error [")
        terminal.expect("lochan> ")

        terminal.type("SELECT 'half a statement\n")
        terminal.expect("...> ")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("lochan> ")

        terminal.type("SELECT * FROM v;\n")
        assert "42" in terminal.expect("(1 row)")
        assert "time: " in terminal.expect("lochan> ")
        terminal.type("\x04")
        assert terminal.process.wait(PATIENCE) == 0


def test_editing_and_history(cli, tmp_path):
    up, left = "\x1b[A", "\x1b[D"
    with Terminal(cli) as terminal:
        terminal.expect("lochan> ")
        assert " É青X" in terminal.run(f"SELECT\tupper('é青');{left * 3}x")
        assert "INVALID_USAGE" in terminal.run(".timer perhaps")
        terminal.type("quit\n")
        assert terminal.process.wait(PATIENCE) == 0
    assert (tmp_path / ".lochan_history").stat().st_mode & 0o077 == 0

    with Terminal(cli) as terminal:
        terminal.expect("lochan> ")
        terminal.run(".timer off")
        shown = terminal.run(up)
        assert " É青X" in shown and "time: " not in shown


def test_secrets_stay_out_of_the_history(cli, tmp_path):
    with Terminal(cli) as terminal:
        terminal.expect("lochan> ")
        terminal.run("SET lochan.storage.aws_session_token = hush;")
        for url in ("https://a.test/b?sig=hush", "s3://id:hush@lake/b", "abfs://kept@a/b?"):
            terminal.run(f"SELECT length('{url}');")
    history = (tmp_path / ".lochan_history").read_text()
    assert "kept" in history and "hush" not in history


def test_completion(cli):
    cli("load", "orders", "-", input="quantity,quorum,unit price\n7,8,9\n")
    cli("load", "./other", "-", input="zebra\n5\n")
    with Terminal(cli, "--format", "csv") as terminal:
        terminal.expect("lochan> ")
        for typed, shown in [
            ("sele", "ct"),
            (" quor", "um"),
            (", unit", "price`"),
            (", qu", "quantity"),  # several, so they are listed
            ("an", "tity"),
            (" FROM orders WHER", "E"),
            (" greate", "st"),
            ("(orders.quo", "rum"),
        ]:
            for key in typed:  # or its echo could pass for the completion
                terminal.type(key)
                terminal.expect(key)
            terminal.type("\t")
            terminal.expect(shown)
            terminal.unread = b""
        assert "8,9,7" in terminal.run(", 1) > 0;")

        terminal.type("SELECT 1 FROM delta.`./other` WHERE ze\t")
        terminal.expect("bra")


def test_tables_are_cut_to_the_terminal(cli, tmp_path):
    columns = {"n": range(10**15, 10**15 + 100), **{f"c{i}": ["青" * 30] * 100 for i in range(9)}}
    pq.write_table(pa.table(columns), tmp_path / "wide.parquet")
    with Terminal(cli, "--quiet") as terminal:
        terminal.expect("lochan> ")
        lines = terminal.run("SELECT * FROM parquet.`wide.parquet`;").splitlines()
        assert lines[-1] == "(100 rows, 18 shown; 10 columns, 5 shown; .cut off shows all)"
        assert lines[2].startswith(f" {10**15} | 青青") and lines[2].endswith("…")
        assert max(len(line) + line.count("青") for line in lines) <= 80

        plan = terminal.run("EXPLAIN ANALYZE SELECT * FROM parquet.`wide.parquet` WHERE c0 < c1;")
        assert "…" not in plan and " ms)" in plan

        terminal.run(".cut off")
        shown = terminal.run("SELECT * FROM parquet.`wide.parquet`;")
        assert shown.count("青") == 30 * 9 * 100


def test_ctrl_c_cancels_a_query_and_keeps_the_shell(cli, long_input):
    with Terminal(cli) as terminal:
        terminal.expect("lochan> ")
        terminal.type("SELECT max(CAST(n / 7 AS STRING)) FROM parquet.`in`;\n")
        terminal.expect("% [")
        terminal.process.send_signal(signal.SIGINT)
        assert "CANCELLED" in terminal.expect("lochan> ")
        assert "42" in terminal.run("SELECT 6 * 7;")
        terminal.process.terminate()
        assert terminal.process.wait(PATIENCE) == 130


def test_progress_shows_on_a_terminal_and_is_wiped(cli, long_input):
    with Terminal(cli, "load", "./t", long_input) as terminal:
        terminal.expect("% [")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.expect("error [").endswith("\r\x1b[K")
        assert terminal.process.wait(PATIENCE) == 130


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_load_leaves_no_file(cli, tmp_path, long_input, number):
    cli("load", "./t", "-", input="n\n1\n")
    before = set((tmp_path / "t").rglob("*"))
    with cli.start("load", "./t", long_input, stderr=subprocess.PIPE) as process:
        wait_until(lambda: set((tmp_path / "t").rglob("*")) != before)
        process.send_signal(number)
        message = process.stderr.read()
    assert process.returncode == 130
    assert b"CANCELLED" in message and b"\x1b" not in message
    assert set((tmp_path / "t").rglob("*")) == before


@pytest.mark.parametrize("producer_ends", [False, True])
def test_half_of_standard_input_is_not_committed(cli, tmp_path, producer_ends):
    with cli.start("load", "./t", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"n\n" + b"1\n" * 200_000)  # more than a pipe holds
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        if producer_ends:
            process.stdin.close()
        assert process.wait(PATIENCE) == 130
    assert not list(tmp_path.iterdir())


def test_interrupting_output_that_nobody_reads(cli, long_input):
    query = f"SELECT * FROM parquet.`{long_input}`"
    with cli.start("sql", query, "--format", "csv", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
