mkdir -p landing drop/orders/2026-01
printf 'id,name\n1,a\n' >landing/a.csv
echo '{"id": 2, "name": "b"}' >drop/orders/2026-01/b.json
touch -d '1 hour ago' landing/a.csv drop/orders/2026-01/b.json
lochan sql 'CREATE SCHEMA sales; CREATE TABLE sales.orders (id BIGINT, name STRING);
    CREATE TABLE delta.`./orders` TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 AS id;
    CREATE TABLE delta.`./clean` (id INT)'
