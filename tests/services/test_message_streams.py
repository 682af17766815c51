"""Kafka and Kinesis as the sources of pipelines: a real broker, and moto."""

import json
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

import servers

support = runpy.run_path(str(Path(__file__).parents[1] / "python" / "pipeline_support.py"))
PARSED = "(SELECT r.* FROM (SELECT from_json(string({}), 'id INT, k INT, v INT') r FROM STREAM {}))"
BROKER = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
log.dirs={folder}/logs
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
auto.create.topics.enable=false
"""


@pytest.fixture
def lake(cli, monkeypatch):
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    return support["Lake"](cli)


def listens(port):
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


class Kafka:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"
        self.settings = {"bootstrap.servers": self.address}
        self.admin, self.producer = AdminClient(self.settings), Producer(self.settings)

    def create(self, topic, partitions):
        self.admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result(120)

    def send(self, topic, values, **options):
        for value in values:
            self.producer.produce(topic, value, **options)
        assert self.producer.flush(120) == 0

    def source(self, options):
        return f"read_kafka(bootstrapServers => '{self.address}', {options})"


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("kafka"), servers.free_port()
    settings = folder / "broker.properties"
    settings.write_text(BROKER.format(port=port, controller=servers.free_port(), folder=folder))
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", f"{servers.HOME}/kafka/*"]
    storage = ["kafka.tools.StorageTool", "format", "-t", "A" * 21 + "g", "-c", settings]
    subprocess.run([*java, *storage], check=True, capture_output=True)
    with servers.running([*java, "kafka.Kafka", settings], folder, listens(port)):
        yield Kafka(port)


@pytest.fixture(scope="session")
def kinesis(tmp_path_factory):
    port = servers.free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with servers.running(command, tmp_path_factory.mktemp("moto"), listens(port)):
        yield boto3.client(
            "kinesis",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id="id",
            aws_secret_access_key="secret",
        )


def read_kinesis(client, name, options):
    keys = "awsAccessKey => 'id', awsSecretKey => 'secret', region => 'us-east-1'"
    endpoint = client.meta.endpoint_url
    return f"read_kinesis(streamName => '{name}', endpoint => '{endpoint}', {keys}, {options})"


def define(lake, columns, source):
    lake.define(f"CREATE OR REFRESH STREAMING TABLE t AS SELECT {columns} FROM STREAM {source};")


def test_kafka_topics_partitions_and_transactions(kafka, lake, name):
    first, second = f"{name}-a", f"{name}-b"
    kafka.create(first, 1)
    kafka.send(first, [b"before"])
    options = f"subscribePattern => '{name}-.*', includeHeaders => true, maxOffsetsPerTrigger => 2"
    define(lake, "string(value) v, string(key) k, size(headers) h", kafka.source(options))
    lake.run()
    kafka.create(second, 1)
    kafka.admin.create_partitions([NewPartitions(first, 2)])[first].result(120)
    kafka.send(second, [b"1", b"", None], key=b"k", headers={"h": b"x"})
    producer = Producer({**kafka.settings, "transactional.id": name})
    producer.init_transactions(120)
    for value, end in (b"2", producer.commit_transaction), (b"no", producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(first, value, partition=1)
        producer.flush(120)
        end(120)
    lake.run()
    expected = [("1", "k", 1), ("", "k", 1), (None, "k", 1), ("2", None, None)]
    assert support["bag"](lake.rows("t")) == support["bag"](expected)


def test_kafka_assigned_partitions(kafka, lake, name):
    def assign(partitions):
        options = f"assign => '{json.dumps({name: partitions})}', startingOffsets => 'earliest'"
        define(lake, "int(string(value)) v", kafka.source(options))

    kafka.create(name, 3)
    for partition in range(3):
        kafka.send(name, [str(partition)], partition=partition)
    assign([0, 2])
    lake.run()
    assert sorted(lake.rows("t")) == [(0,), (2,)]
    assign([0, 3])
    assert "no partition 3" in lake.cli("pipeline", "run", lake.path, status=1).stderr


def test_a_stored_position_in_kafka(kafka, lake):
    kafka.create("stored", 2)
    for partition in range(2):
        kafka.send("stored", [b"a", b"b", b"c"], partition=partition)
    define(lake, "`partition` AS p, `offset` AS o", kafka.source("subscribe => 'stored'"))
    lake.run()
    (path,) = lake.warehouse.glob("t/_lochan/streams/*/*/*.json")
    record = json.loads(path.read_text())
    del record["lochanChecksum"]
    stored = (Path(__file__).parents[1] / "formats" / "offsets.json").read_text()
    path.write_text(json.dumps(record | {"position": json.loads(stored)}))
    lake.run()
    assert sorted(lake.rows("t")) == [(0, 2), (1, 1), (1, 2)]


def test_kafka_offsets_that_expired(kafka, lake, name):
    kafka.create(name, 1)
    kafka.send(name, [b"0"])
    options = f"subscribe => '{name}', startingOffsets => 'earliest'"
    define(lake, "string(value) v", kafka.source(options))
    lake.run()
    kafka.send(name, [b"1", b"2"])
    for deletion in kafka.admin.delete_records([TopicPartition(name, 0, 2)]).values():
        deletion.result(120)
    complaint = lake.cli("pipeline", "run", lake.path, status=1).stderr
    assert "expired" in complaint
    assert "failOnDataLoss" in complaint
    define(lake, "string(value) v", kafka.source(f"{options}, failOnDataLoss => false"))
    lake.cli("pipeline", "run", lake.path)
    assert sorted(lake.rows("t")) == [("0",), ("2",)]


@pytest.mark.parametrize("runners", [1, 2])
def test_kafka_survives_kills(kafka, lake, name, runners):
    kafka.create(name, 3)
    options = f"subscribe => '{name}', startingOffsets => 'earliest', maxOffsetsPerTrigger => 40"
    source = PARSED.format("value", kafka.source(options))
    support["survive_kills"](lake, source, lambda r: kafka.send(name, map(json.dumps, r)), runners)


def put(kinesis, name, records):
    entries = [{"Data": json.dumps(r).encode(), "PartitionKey": str(r["id"])} for r in records]
    kinesis.put_records(StreamName=name, Records=entries)


def test_kinesis_in_small_batches(kinesis, lake, name):
    kinesis.create_stream(StreamName=name, ShardCount=1)
    options = "initialPosition => 'trim_horizon', maxRecordsPerTrigger => 4"
    define(lake, "int(partitionKey) id", read_kinesis(kinesis, name, options))
    put(kinesis, name, [{"id": i} for i in range(10)])
    lake.run()
    assert sorted(lake.rows("t")) == [(i,) for i in range(10)]
    kinesis.delete_stream(StreamName=name)
    assert "no stream" in lake.cli("pipeline", "run", lake.path, status=1).stderr


def test_kinesis_survives_kills(kinesis, lake, name):
    kinesis.create_stream(StreamName=name, ShardCount=2)
    options = "initialPosition => 'trim_horizon', maxRecordsPerTrigger => 40"
    source = PARSED.format("data", read_kinesis(kinesis, name, options))
    support["survive_kills"](lake, source, lambda records: put(kinesis, name, records), 2)
