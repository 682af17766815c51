lochan sql "CREATE SCHEMA sales;
    CREATE TABLE sales.orders PARTITIONED BY (day) AS
        SELECT DATE '2026-01-05' AS day, id AS customer, id % 2 AS product FROM range(4);
    CREATE TABLE t AS SELECT 'ada@example.com' AS email"
