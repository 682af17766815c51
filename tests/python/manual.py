"""Runs the examples of a page of the manual. docs/contributing.md says how they are written."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ELSEWHERE = {"services", "peers", "cluster"}
PATIENCE = 120  # seconds for one example


@dataclass
class Block:
    language: str
    words: set[str]
    text: str
    where: str


def blocks_of(page):
    text = PAGES[page].read_text()
    for found in FENCE.finditer(text):
        language, *words = found[1].split() or [""]
        line = text.count("\n", 0, found.start()) + 1
        yield Block(language, set(words), found[2], f"{PAGES[page].name}:{line}")


def pages_with(word):
    return [page for page in PAGES if any(word in block.words for block in blocks_of(page))]


def matches(shown, printed):
    """… stands for any text within a line, or alone on its line for any lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.rstrip().split("…"))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.splitlines()))


class Reader:
    """Someone who types a page's examples: into one shell, and one Python interpreter."""

    def __init__(self, cli, environment):
        self.scratch = cli.folder
        self.build = Path(cli.path).parent
        self.environment = os.environ | environment
        self.environment["PATH"] = f"{self.build}:{self.environment['PATH']}"
        self.environment["PWD"] = str(self.scratch / "work")
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        self.processes = []
        self.interpreter = None
        self.printed = ""

    @property
    def folder(self):
        return Path(self.environment["PWD"])

    def start(self, command, **options):
        """In a group of its own, so that a server that it leaves running can be stopped."""
        options |= {"cwd": self.folder, "env": self.environment, "start_new_session": True}
        self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            with process, contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def shell(self, script, where, fails=False):
        output, variables = self.scratch / "output", self.scratch / "variables"
        script = f"trap 'env -0 >{shlex.quote(str(variables))}' EXIT\n{script}"
        with output.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            bash = ["timeout", str(PATIENCE), "bash", "-e", "-o", "pipefail", "-c", script]
            process = self.start(bash, **streams)
        # It is reaped only by close, so that no other group can take its id meanwhile.
        status = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_status
        self.printed = output.read_text()
        self.environment = dict(v.split("=", 1) for v in variables.read_text().split("\0") if v)
        assert bool(status) == fails, f"{where}: exit status {status}\n{self.printed}"

    def python(self, code, where):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.interpreter = self.interpreter or self.start([sys.executable, __file__], **pipes)
        print(json.dumps([code, where]), file=self.interpreter.stdin, flush=True)
        answer = self.interpreter.stdout.readline()
        assert answer, f"{where} crashed, or did not end"
        self.printed, failure = json.loads(answer)
        assert not failure, failure

    def c(self, code, where, driver):
        (self.folder / "example.c").write_text(code if "int main(" in code else driver(code))
        flags = ["-std=c99", "-Wall", "-Wpedantic", "-Werror", f"-I{ROOT / 'include'}"]
        linking = [f"-L{self.build}", "-llochan", f"-Wl,-rpath,{self.build}"]
        self.shell(shlex.join(["cc", *flags, "example.c", *linking]) + "\n./a.out", where)

    def compare(self, shown, where):
        assert matches(shown, self.printed), f"{where} shows\n{shown}but it gave\n{self.printed}"

    def console(self, text, where):
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, shown = re.fullmatch(r"(.*\n(?:> .*\n)*)([\s\S]*)", step).groups()
            self.shell(command.replace("\n> ", "\n"), where, fails="error [" in shown)
            self.compare(shown, where)

    def follow(self, block, page):
        text, where = block.text, block.where
        saved = [word.removeprefix("file=") for word in block.words if word.startswith("file=")]
        match block.language, block.words - ELSEWHERE:
            case _ if saved:
                (self.folder / saved[0]).write_text(text)
            case "sql", words if words <= {"pipeline"}:
                name = where.replace(".md:", "_") + ".sql"
                (self.folder / name).write_text(text)
                self.shell(f"lochan -q {'pipeline run' if words else 'sql -f'} {name}", where)
            case _, words if words:
                raise AssertionError(f"{where}: {words} is no way to mark an example")
            case "sh", _:
                self.shell(text, where)
            case "console", _:
                self.console(text, where)
            case "python", _:
                self.python(text, where)
            case "c", _:
                self.c(text, where, lambda code: code + preparation(page, "c").read_text())
            case "output", _:
                self.compare(text, where)
            case _:
                raise AssertionError(f"{where} has no language that runs, and is not syntax")


def preparation(page, extension):
    return ROOT / "tests" / "manual" / f"{page}.{extension}"


def run_page(cli, page, place=None, environment=None, replace=None):
    """Runs the examples that belong in `place`, which is None or one of ELSEWHERE.

    `replace` maps the hosts and ports that the page shows to those of the test's own servers.
    """
    with contextlib.closing(Reader(cli, environment or {})) as reader:
        for extension, run in ("sh", reader.shell), ("py", reader.python):
            if (path := preparation(page, extension)).exists():
                run(path.read_text(), path.name)
        for block in blocks_of(page):
            if block.words & {"syntax", "make"} or block.words & ELSEWHERE != {place} - {None}:
                continue
            for old, new in (replace or {}).items():
                block.text = block.text.replace(old, new)
            reader.follow(block, page)


def interpret():
    names = {"__name__": "__main__"}
    for line in sys.stdin:
        code, where = json.loads(line)
        printed, failure = io.StringIO(), None
        signal.alarm(PATIENCE)
        try:
            with contextlib.redirect_stdout(printed):
                exec(compile(code, where, "exec"), names)
        except Exception:
            failure = traceback.format_exc()
        signal.alarm(0)
        print(json.dumps([printed.getvalue(), failure]), flush=True)


if __name__ == "__main__":
    interpret()
