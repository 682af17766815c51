lochan sql "CREATE TABLE events AS SELECT 7 AS id, array('a', 'b') AS tags;
    CREATE TABLE orders AS SELECT 'north' AS shop, DATE '2026-01-05' AS day, 10 AS amount"
