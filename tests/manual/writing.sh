lochan sql "CREATE TABLE orders AS SELECT id, DATE '2025-12-31' + int(id) AS day, 'new' AS status,
        named_struct('zip', '0150') AS address FROM range(3);
    CREATE TABLE complaints AS SELECT 1 AS id;
    CREATE TABLE changes AS SELECT *, id = 2 AS is_gone FROM orders"
