import pyarrow as pa

frame = pa.table({"id": [7, 8], "day": ["2026-01-01", "2026-01-02"], "customer": ["a", "b"]})
changes = pa.table({"id": [8, 9], "day": ["2026-01-02", "2026-01-03"], "customer": ["c", "d"]})
