"""lochan serve, through beeline and so through Hive's JDBC driver."""

import runpy
import subprocess
from pathlib import Path

import pyspark

serving = runpy.run_path(str(Path(__file__).parents[1] / "python" / "serving.py"))


def test_beeline(cli):
    cli("sql", f"CREATE TABLE every AS {serving['EVERY_TYPE']}")
    with serving["serve"](cli) as server:
        url = f"jdbc:hive2://127.0.0.1:{server.port}/default"
        script = []
        for way in "", ";auth=noSasl", ";transportMode=http;httpPath=cliservice":
            script += [f'!connect "{url}{way}" reader none', "SELECT * FROM every;"]
        script += ["!tables", "!columns every", "!typeinfo", "DROP TABLE every;", "!closeall"]
        (cli.folder / "script").write_text("\n".join(script) + "\n")
        jars = Path(pyspark.__file__).parent / "jars" / "*"
        java = ["java", "-XX:TieredStopAtLevel=1", f"-Duser.home={cli.folder}", "-cp", jars]
        flags = ["--outputformat=tsv2", "--force=true", "-f", "script"]
        done = subprocess.run(
            [*java, "org.apache.hive.beeline.BeeLine", *flags],
            cwd=cli.folder,
            input="",
            capture_output=True,
            text=True,
            timeout=240,
        )
    shown = done.stdout + done.stderr
    assert shown.count("true\t1\t2\t3\t4\t0.1\t0.5\t12.30\t") == 3, shown
    assert shown.count("2024-02-29\t2024-02-29 01:02:03.5\t[1,null]") == 3, shown
    for part in "default\tevery\tTABLE", "every\tn\t3\tDECIMAL(4,2)", "BIGINT\t-5", "state=25006":
        assert part in shown, shown
