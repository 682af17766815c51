CREATE STREAMING TABLE timed AS SELECT timestampadd(day, 1, ts) later,
  sum(timestampdiff(SECOND, dateadd(HOUR, v, ts), ts)) seconds FROM STREAM source GROUP BY 1;
