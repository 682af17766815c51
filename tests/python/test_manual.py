"""The README and the docs: their examples run, and their links lead somewhere."""

import re
import subprocess

import pytest

import manual
from manual import FENCE, PAGES, ROOT


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(cli, page):
    manual.run_page(cli, page)


def test_the_commands_of_the_checkout_exist():
    """CI runs these targets itself, and they are too slow to run again here."""
    blocks = [b for page in PAGES for b in manual.blocks_of(page) if "make" in b.words]
    targets = {name for b in blocks for name in re.findall(r"^make ([a-z-]+)", b.text, re.M)}
    assert {"demo", "test"} <= targets
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)


def prose_of(path):
    return FENCE.sub("", path.read_text())


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    prose = re.sub(r"``.*?``|`.*?`", "", prose_of(PAGES[page]))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / (name or PAGES[page].name)
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links_of("README")}
    assert not {f"docs/{page}.md" for page in PAGES if page != "README"} - listed


@pytest.mark.parametrize(
    "example",
    [
        "```sql\nSELECT nothing\n```",
        "```sh\nfalse\ntrue\n```",
        "```python\n1 / 0\n```",
        "```python\nprint(1)\n```\n```output\n2\n```",
        "```console\n$ echo 1; echo 2\n…2\n```",
        "```console\n$ echo 'error [X]'\nerror [X]\n```",
        "```\nSELECT 1\n```",
        "```sql sintax\nSELECT 1\n```",
    ],
)
def test_a_wrong_example_fails(cli, monkeypatch, example):
    monkeypatch.setitem(PAGES, "wrong", cli.folder / "wrong.md")
    PAGES["wrong"].write_text(example + "\n")
    with pytest.raises(AssertionError, match=r"wrong\.md:\d"):
        manual.run_page(cli, "wrong")
