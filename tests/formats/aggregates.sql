CREATE STREAMING TABLE calls AS
SELECT k, count(*) n, count(v) c, count_if(v > 1) i, sum(v) s, avg(v) a, sum(d) sd, avg(d) ad,
       sum(f) sf, avg(f) af, min(k) lo, max(ts) hi, bool_or(v = 2) b,
       sum(v) FILTER (WHERE k != 'a') some
FROM STREAM source GROUP BY k;

CREATE STREAMING TABLE keys AS
SELECT date(ts) day, date_trunc('hour', ts) hour, upper(k) || '!' name, v % 2 odd, -v + 1 less,
       CASE WHEN d < 1.5 THEN 'low' ELSE 'high' END size, coalesce(nullif(k, 'a'), 'it\'s') other,
       CAST(f AS INT) whole, s.x x, list[0] head, ts + INTERVAL 1 DAY next, count(*) n
FROM STREAM source GROUP BY ALL;

CREATE STREAMING TABLE filtered AS
SELECT k, v, sum(d * 2) n FROM STREAM source
WHERE (v BETWEEN 0 AND 9 OR v IS NULL) AND k IN ('a', 'b') AND k NOT LIKE 'z%' AND f <=> f
  AND ts >= TIMESTAMP '2020-01-01 00:00:00' AND date(ts) > DATE '2020-01-01' AND f < 1e9
GROUP BY ROLLUP (k, v);

CREATE STREAMING TABLE windows AS
SELECT window.start, count(*) n FROM STREAM source WATERMARK ts DELAY OF INTERVAL 1 DAY
GROUP BY window(ts, '1 hour', '30 minutes');

CREATE STREAMING TABLE joined AS
SELECT name, item, count(*) n
FROM STREAM source JOIN (VALUES ('a', 'first')) names (k, name) USING (k)
LATERAL VIEW explode(list) AS item GROUP BY name, item;

CREATE STREAMING TABLE different AS SELECT DISTINCT k FROM STREAM source;
