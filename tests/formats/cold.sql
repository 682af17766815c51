CREATE STREAMING TABLE daily AS SELECT date_add(ts, back) day, count(*) n, sum(v) total
FROM STREAM source LATERAL VIEW explode(sequence(-2200, 0)) AS back GROUP BY 1;
