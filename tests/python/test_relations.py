"""csv.`path`, json.`path`, VALUES and set operations. The rows read from files are Spark's."""

import pytest


def rows_of(table):
    return [list(row.values()) for row in table.to_pylist()]


def test_csv_has_no_header_and_only_strings(cli, tmp_path):
    (tmp_path / "a.csv").write_text('b,a,b\n1,"x,y",\n\n,,\n2,"",  z \n3,"q\\"r",4\n')
    got = cli.query("SELECT * FROM CSV.`a.csv`")
    assert got.column_names == ["_c0", "_c1", "_c2"]
    assert rows_of(got) == [
        ["b", "a", "b"],
        ["1", "x,y", None],
        [None, None, None],
        ["2", None, "  z "],
        ["3", 'q"r', "4"],
    ]
    assert "_c2" in cli("sql", "DESCRIBE csv.`a.csv`").stdout
    assert "can only be queried" in cli("sql", "DELETE FROM csv.`a.csv`", status=1).stderr


def test_csv_is_separated_by_commas_only(cli, tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n1;2\n")
    assert rows_of(cli.query("SELECT * FROM csv.`a.csv`")) == [["a;b"], ["1;2"]]


def test_json_has_sorted_fields_and_no_dates(cli, tmp_path):
    (tmp_path / "a.json").write_text(
        '{"z":1,"d":"2024-01-31","s":{"y":1.5,"b":[{"q":1,"B":true}]},"m":1}\n'
        '{"Z2":0.12345678901234567890123,"m":"u"}\n'
    )
    got = cli.query("SELECT typeof(struct(*)), string(struct(*)) FROM json.`a.json`")
    kind = (
        "struct<Z2:double,d:string,m:string,"
        "s:struct<b:array<struct<B:boolean,q:bigint>>,y:double>,z:bigint>"
    )
    assert rows_of(got) == [
        [kind, "{null, 2024-01-31, 1, {[{true, 1}], 1.5}, 1}"],
        [kind, "{0.12345678901234568, null, u, null, null}"],
    ]


def test_an_inserted_struct_is_a_row_unless_the_one_column_is_a_struct(cli):
    cli("sql", "CREATE TABLE two (a INT, b INT); INSERT INTO two VALUES struct(1, 2)")
    cli("sql", "CREATE TABLE one (s STRUCT<a: INT, b: INT>)")
    cli("sql", "INSERT INTO one VALUES (struct(1, 2)), (NULL), ((3, 4))")
    assert rows_of(cli.query("SELECT * FROM two")) == [[1, 2]]
    assert rows_of(cli.query("SELECT s.* FROM one ORDER BY a")) == [[None, None], [1, 2], [3, 4]]


@pytest.mark.parametrize(("operation", "rows"), [("EXCEPT", [1, 2]), ("INTERSECT", [1])])
def test_a_statement_that_counts_copies_gives_only_its_own_columns(cli, operation, rows):
    sql = f"SELECT * FROM VALUES 1, 1, 2 AS t(x) {operation} ALL SELECT 1"
    cli("sql", f"CREATE TABLE t AS {sql}")
    for got in (cli.query(sql), cli.query("SELECT * FROM t")):
        assert sorted(rows_of(got)) == [[row] for row in rows]
