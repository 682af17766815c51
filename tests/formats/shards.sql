CREATE STREAMING TABLE taken AS SELECT sequenceNumber AS n FROM STREAM read_kinesis(
  streamName => 'clicks', endpoint => :endpoint, region => 'us-east-1', awsAccessKey => 'id',
  awsSecretKey => 'secret', initialPosition => 'trim_horizon');
