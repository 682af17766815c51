"""The cache on real servers. tests/python/test_cache.py has its faults and limits."""

import re

import pyarrow as pa

import lochan


def test_warm_scans_and_a_table_made_again(store, name, tmp_path):
    def connect():
        return lochan.connect(
            f"{store.root}/{name}", storage_options=store.options, cache_dir=tmp_path
        )

    query = "SELECT sum(id), count(DISTINCT s) FROM t"
    for start in (0, 1_000_000):
        connect().sql("CREATE TABLE t (id BIGINT, s STRING)")
        for first in range(start, start + 120_000, 12_000):
            connect().sql(
                f"INSERT INTO t SELECT id, sha2(string(id), 256) "
                f"FROM range({first}, {first + 12_000})"
            )
        connect().sql("CACHE SELECT * FROM t")
        plan = "\n".join(pa.table(connect().sql(f"EXPLAIN ANALYZE {query}"))[0].to_pylist())
        assert re.search(r" 0 B fetched\n.* 20 hit on disk, 0 added", plan), plan
        found = [column[0].as_py() for column in pa.table(connect().sql(query)).columns]
        assert found == [sum(range(start, start + 120_000)), 120_000]
        connect().sql("DROP TABLE t")
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 50_000
