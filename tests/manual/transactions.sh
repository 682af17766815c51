mkdir -p in/2026-01-31
printf 'id,amount\n1,10\n' >in/2026-01-31/a.csv
lochan sql "CREATE TABLE accounts AS SELECT id, 100 AS balance FROM range(3);
    CREATE TABLE orders (id BIGINT, amount BIGINT)"
