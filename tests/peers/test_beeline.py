"""lochan serve, through beeline and so through Hive's JDBC driver."""

import os
import runpy
import subprocess
from pathlib import Path

import pyspark

serving = runpy.run_path(str(Path(__file__).parents[1] / "python" / "serving.py"))
HTTP = ";transportMode=http;httpPath=cliservice"


def start_beeline(folder, script, **streams):
    (folder / "script").write_text("\n".join([*script, "!closeall\n"]))
    jars = Path(pyspark.__file__).parent / "jars" / "*"
    java = ["java", "-XX:TieredStopAtLevel=1", f"-Duser.home={folder}", "-cp", jars]
    flags = ["--outputformat=tsv2", "--force=true", "--incremental=true", "-f", "script"]
    return subprocess.Popen(
        [*java, "org.apache.hive.beeline.BeeLine", *flags],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        **streams,
    )


def test_every_type_on_every_transport(cli):
    cli("sql", f"CREATE TABLE every AS {serving['EVERY_TYPE']}")
    cli("passwd", "users", "reader", input="s3cret\n")
    guards = ["--users", "users", *serving["make_keys"](cli.folder)]
    trust = "keytool -importcert -noprompt -file cert -keystore trust -storepass public"
    subprocess.run(trust.split(), cwd=cli.folder, check=True)
    tls = ";ssl=true;sslTrustStore=trust;trustStorePassword=public"
    with serving["serve"](cli) as plain, serving["serve"](cli, *guards) as guarded:
        ways = [(plain, ""), (plain, ";auth=noSasl"), (plain, HTTP)]
        ways += [(guarded, tls), (guarded, tls + HTTP)]
        urls = [f"jdbc:hive2://127.0.0.1:{server.port}/default{way}" for server, way in ways]
        script = []
        for url in urls:
            script += [f'!connect "{url}" reader s3cret']
            script += [f"SELECT *, {serving['UNSTORED_TYPES']} FROM every;"]
        script += ["!tables", "!columns every", "!typeinfo", "SHOW TABLES;", "DROP TABLE every;"]
        script += [f'!connect "{url}" reader wrong' for url in urls[-2:]]
        beeline = start_beeline(cli.folder, script, stderr=subprocess.STDOUT)
        shown = beeline.communicate(timeout=300)[0]
    for part in [
        "true\t1\t2\t3\t4\t0.1\t0.5\t12.30\t",
        "2024-02-29\t2024-02-29 01:02:03.5\t[1,null]",
        "2024-03-01 04:05:06.0\t{\"v\":[1.5]}\tINTERVAL '1 02:03:04' DAY TO SECOND\tINTERVAL '1-2'",
    ]:
        assert shown.count(part) == len(urls), shown
    browsed = ["default\tevery\tTABLE", "every\tn\t3\tDECIMAL(4,2)", "BIGINT\t-5"]
    refused = ["state=25006", "wrong user or password", "code: 401"]
    for part in [*browsed, "namespace\ttableName\tisTemporary", *refused]:
        assert part in shown, shown


def test_many_rows_in_flat_memory(cli):
    """The driver makes a round trip for each row, so millions take minutes."""
    count = int(os.environ.get("LOCHAN_BEELINE_ROWS", 100000))
    with serving["serve"](cli, "--threads", 2) as server:
        script = [f"!connect jdbc:hive2://127.0.0.1:{server.port} reader none"]
        script += [f"SELECT id, 'row' FROM range({count});"]
        total, sizes = 0, []
        with start_beeline(cli.folder, script) as beeline:
            for number, line in enumerate(beeline.stdout):
                if line.endswith("\trow\n") and line[:-5].isdigit():
                    total += int(line[:-5])
                if number % 20000 == 19999:
                    sizes.append(serving["resident_bytes"](server))
    assert total == sum(range(count))
    print("resident bytes:", sizes[0], max(sizes))
    assert max(sizes) - sizes[0] < 16 << 20
