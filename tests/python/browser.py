"""Opens the command's pages in a headless Chromium, which is kept off the network."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser


class Page(HTMLParser):
    """The tags and the texts of a document as the browser has built it."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)


def open_page(path):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is needed: scripts/install-packages test"
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --no-proxy-server""".split()
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *flags, f"--user-data-dir={profile}", path.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    return Page(done.stdout)
