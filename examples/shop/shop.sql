-- Orders and customer changes land as JSON files in landing/. Run: lochan pipeline run shop.sql

-- Bronze: everything as it came, and where from.
CREATE OR REFRESH STREAMING TABLE raw_orders
COMMENT 'Orders as they landed'
AS SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files(
    'landing/orders',
    format => 'json',
    schema => 'order_id BIGINT, customer_id BIGINT, placed_at TIMESTAMP, product STRING,
               quantity INT, unit_price DECIMAL(10, 2)',
    rescuedDataColumn => '_rescued_data');

CREATE TEMPORARY VIEW customer_changes AS
SELECT * FROM STREAM read_files(
    'landing/customers',
    format => 'json',
    schema => 'customer_id BIGINT, name STRING, country STRING, op STRING, changed_at TIMESTAMP');

-- Silver: customers with their history, and the orders that can be trusted.
CREATE OR REFRESH STREAMING TABLE customers
COMMENT 'Every version of each customer';

CREATE FLOW customer_history AS AUTO CDC INTO customers
FROM STREAM customer_changes
KEYS (customer_id)
APPLY AS DELETE WHEN op = 'delete'
SEQUENCE BY changed_at
COLUMNS customer_id, name, country
STORED AS SCD TYPE 2;

CREATE OR REFRESH STREAMING TABLE orders (
    CONSTRAINT well_formed EXPECT (_rescued_data IS NULL) ON VIOLATION QUARANTINE,
    CONSTRAINT positive_quantity EXPECT (quantity > 0) ON VIOLATION QUARANTINE WARN ABOVE 20 PERCENT,
    CONSTRAINT no_test_order EXPECT (NOT product <=> 'test') ON VIOLATION DROP ROW,
    CONSTRAINT known_customer EXPECT (country IS NOT NULL)
)
COMMENT 'Valid orders, with the country that the customer lived in then'
CLUSTER BY (placed_at)
AS SELECT o.*, o.quantity * o.unit_price AS total, c.country
FROM STREAM raw_orders o
LEFT JOIN customers c
    ON o.customer_id = c.customer_id
    AND o.placed_at >= c.__START_AT AND (c.__END_AT IS NULL OR o.placed_at < c.__END_AT);

-- Gold: the first is kept up from new orders alone, and the second is recomputed.
CREATE OR REFRESH MATERIALIZED VIEW daily_revenue
COMMENT 'Revenue by day and country'
AS SELECT date(placed_at) AS day, country, count(*) AS orders, sum(total) AS revenue
FROM orders
GROUP BY ALL;

CREATE OR REFRESH MATERIALIZED VIEW product_reach
COMMENT 'How many customers have bought each product'
AS SELECT product, count(DISTINCT customer_id) AS customers
FROM orders
GROUP BY product;
