"""The installed library, its examples, the manual page, completion and the .deb."""

import json
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """Installed in one place, and moved to another."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", build, "--prefix", folder / "first"], check=True)
    return shutil.move(folder / "first", folder / "moved")


@pytest.fixture
def libraries(prefix):
    return next(prefix.rglob("liblochan.a")).parent


def try_examples(run, folder, **variables):
    assert run(folder / "append", **variables) == "committed version 0\n"
    assert run(folder / "scan", **variables).split() == ["1", "2"]
    metrics = json.loads(run(folder / "merge", **variables))
    assert metrics["numTargetRowsUpdated"] == metrics["numTargetRowsInserted"] == "1"
    assert sorted(run(folder / "scan", **variables).split()) == ["1", "2", "3"]


def test_with_cmake(run, root, prefix, tmp_path):
    run("cmake", "-S", root / "examples" / "c", "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", ".")
    try_examples(run, tmp_path)
    assert "[liblochan.so.0]" in run("readelf", "--dynamic", "scan")


def test_the_archive_with_pkg_config(run, root, libraries, tmp_path):
    query = ["pkg-config", "--cflags", "--libs", "--static", "lochan"]
    flags = run(*query, PKG_CONFIG_PATH=libraries / "pkgconfig").split()
    flags[flags.index("-llochan")] = "-l:liblochan.a"
    for name in ("append", "scan", "merge"):
        run("cc", "-Wall", "-Werror", root / "examples" / "c" / f"{name}.c", "-o", name, *flags)
    try_examples(run, tmp_path)
    names = run("nm", "--extern-only", "--defined-only", "-j", libraries / "liblochan.a").split()
    assert [name for name in names if not name.startswith("lochan")] == []


@pytest.mark.parametrize("compiler", ["c++ -std=c++11 -x c++", "cc -std=c99 -x c"])
def test_the_header_in_other_languages(run, prefix, libraries, tmp_path, compiler):
    (tmp_path / "main").write_text(
        "#include <lochan.h>\nint main(void) {return !lochan_version();}\n"
    )
    flags = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror", f"-I{prefix}/include"]
    run(*compiler.split(), *flags, "main", f"-L{libraries}", "-llochan")
    assert run("./a.out", LD_LIBRARY_PATH=libraries) == ""


def test_the_manual_page_and_completion(run, prefix):
    page = (prefix / "share/man/man1/lochan.1").read_text()
    assert '.SH "LOCHAN LOAD"' in page and r"\-\-merge\-schema" in page

    def complete(*words):
        script = f"""source {prefix}/share/bash-completion/completions/lochan
            COMP_WORDS=(lochan "$@"); COMP_CWORD=$#; _lochan {prefix}/bin/lochan
            echo "${{COMPREPLY[@]}}" """
        return run("bash", "-c", script, "bash", *words).split()

    assert complete("hi") == ["history"]
    assert complete("load", "--mer") == ["--merge-schema"] and complete("sql", "--mer") == []
    assert complete("sql", "--format", "j") == ["jsonl"]


def test_the_deb(run, root, tmp_path):
    [package] = (root / "dist").glob("*.deb")
    assert "libzstd" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, ".")
    assert run("usr/bin/lochan", "sql", "--format", "csv", "SELECT 6 * 7 AS n") == "n\n42\n"
    assert (tmp_path / "usr/include/lochan.h").exists() and list(tmp_path.rglob("liblochan.so.0"))
