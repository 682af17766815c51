CREATE STREAMING TABLE parts AS
  SELECT id FROM STREAM source WHERE id % 2 = 0
  UNION ALL SELECT id FROM STREAM read_files('/proc/self/cwd/in', schema => 'id BIGINT');
CREATE STREAMING TABLE latest;
CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM source KEYS (id) SEQUENCE BY id + 1, id;
