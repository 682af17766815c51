CREATE OR REFRESH STREAMING TABLE once AS SELECT id FROM STREAM read_files(:url, format => 'csv');

CREATE OR REFRESH STREAMING TABLE again
AS SELECT id FROM STREAM read_files(:url, format => 'csv', allowOverwrites => true);

CREATE OR REFRESH STREAMING TABLE cut_short (CONSTRAINT c EXPECT (id > 1) ON VIOLATION QUARANTINE)
AS SELECT id FROM STREAM read_files(:url, format => 'csv');
