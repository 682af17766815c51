#!/usr/bin/env python3
"""Prints docs/functions.md from the function table: make-function-page.py COMMAND"""

import json
import subprocess
import sys

INTRODUCTION = """\
# Functions

These mean what they mean in Spark 4; [Coming from Spark](from-spark.md) lists the differences and
the options of the JSON and CSV functions. Arguments are cast to the types shown as Spark casts
them. A result is shown as a cast to STRING gives it.

`scripts/make-function-page.py` writes this page from `SHOW FUNCTIONS` and `DESCRIBE FUNCTION`.

| function | form | example | result |
| --- | --- | --- | --- |"""


def lines_of(command: str, script: str) -> list[str]:
    arguments = [command, "sql", "--format", "jsonl", "-f", "-"]
    done = subprocess.run(arguments, input=script, capture_output=True, text=True, check=True)
    return [value for line in done.stdout.splitlines() for value in json.loads(line).values()]


def code(text: str) -> str:
    text = text.replace("|", "\\|").replace("\n", " ")
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def table_rows(lines: list[str]) -> list[list[str]]:
    """A row for each form. Only a function's first has its name."""
    rows: list[list[str]] = []
    name = ""
    for line in lines:
        label, text = line.split(": ", 1)
        if label == "Function":
            name = code(text)
        elif label == "Usage":
            form, colon, meaning = text.partition(": ")
            rows.append([name, code(form) + colon + meaning, "", ""])
            name = ""
        else:
            rows[-1][2:] = map(code, text.rsplit(" gives ", 1))
    return rows


def main(command: str) -> None:
    names = lines_of(command, "SHOW FUNCTIONS")
    lines = lines_of(command, "".join(f"DESCRIBE FUNCTION `{name}`;\n" for name in names))
    print(INTRODUCTION)
    for row in table_rows(lines):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main(sys.argv[1])
