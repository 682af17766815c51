"""The wheel, the sdist and an install from git, each in a new virtual environment."""

import sys

import pytest

PROGRAM = """
import lochan
lochan.write_deltalake("t", lochan.sql("SELECT id, id AS v FROM range(3)"))
source = lochan.sql("SELECT id, 10L AS v FROM range(2, 4)")
merge = lochan.DeltaTable("t").merge(source, "t.id = s.id", source_alias="s", target_alias="t")
merge.when_matched_update_all().when_not_matched_insert_all().execute()
print(lochan.sql("SELECT count(*), sum(v) FROM delta.`./t`").fetchall())
"""


def try_package(run, folder, *arguments):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--quiet", *arguments)
    assert run("venv/bin/python", "-c", PROGRAM) == "[(4, 21)]\n"
    (folder / "more.csv").write_text("id,v\n9,100\n")
    run("venv/bin/lochan", "load", "./t", "more.csv")
    query = "SELECT sum(v) AS v FROM delta.`./t`"
    assert run("venv/bin/lochan", "sql", "--format", "csv", query) == "v\n121\n"


def test_the_wheel(run, root, tmp_path):
    [wheel] = (root / "dist").glob("*manylinux*.whl")
    assert wheel.stat().st_size < 15e6
    try_package(run, tmp_path, "--no-index", wheel)
    [module] = tmp_path.glob("venv/lib/*/site-packages/lochan/_native*.so")
    [zstd] = [line for line in run("ldd", module).splitlines() if "zstd" in line]
    assert str(tmp_path) in zstd and (module.parent / "py.typed").exists()


@pytest.mark.parametrize("kind", ["sdist", "git"])
def test_from_source(run, root, tmp_path, request, kind):
    if not request.config.getoption("--from-source"):
        pytest.skip("compiles everything again; pass --from-source")
    [sdist] = (root / "dist").glob("*.tar.gz")
    try_package(run, tmp_path, sdist if kind == "sdist" else f"git+{root.as_uri()}")
