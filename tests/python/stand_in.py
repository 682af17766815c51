"""Just enough of S3 for a table, of Kinesis and of a web server, on loopback."""

import contextlib
import hashlib
import json
import runpy
import urllib.parse
from pathlib import Path
from xml.sax.saxutils import escape

proxy = runpy.run_path(str(Path(__file__).parents[1] / "services" / "proxy.py"))


def etag(contents):
    return f'"{hashlib.md5(contents).hexdigest()}"'


class Bucket:
    """s3://lake. `refuses(key id, key)` decides on reads, and a listing's key is None."""

    def __init__(self):
        self.objects, self.reads, self.refuses = {}, [], lambda reader, key: False

    def upload(self, folder, name):
        for path in folder.rglob("*"):
            if path.is_file():
                self.objects[f"{name}/{path.relative_to(folder)}"] = path.read_bytes()

    def options(self, reader="first", **more):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": reader,
            "AWS_SECRET_ACCESS_KEY": f"secret of {reader}",
            "AWS_DISABLE_BULK_DELETE": "true",
            **more,
        }

    def serve(self, exchange):
        url = urllib.parse.urlsplit(exchange.path)
        key = urllib.parse.unquote(url.path).removeprefix("/lake").lstrip("/")
        reader = exchange.fields["authorization"].split("Credential=")[1].split("/")[0]
        if exchange.command == "PUT":
            if "if-none-match" in exchange.fields and key in self.objects:
                return exchange.reply(412)
            self.objects[key] = exchange.body
            return exchange.reply(200, {"etag": etag(exchange.body)})
        if exchange.command == "DELETE":
            self.objects.pop(key, None)
            return exchange.reply(204)
        if self.refuses(reader, key or None):
            return exchange.reply(403, body="<Error><Code>AccessDenied</Code></Error>")
        if not key:
            return exchange.reply(200, body=self.listing(dict(urllib.parse.parse_qsl(url.query))))
        if key not in self.objects:
            return exchange.reply(404, body="<Error><Code>NoSuchKey</Code></Error>")
        contents = self.objects[key]
        headers = {"etag": etag(contents), "last-modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        if "range" not in exchange.fields or not contents:
            return exchange.reply(200, headers, contents)
        first, last = map(int, exchange.fields["range"].removeprefix("bytes=").split("-"))
        part = contents[first : last + 1]
        headers["content-range"] = f"bytes {first}-{first + len(part) - 1}/{len(contents)}"
        self.reads.append((key, len(part)))
        return exchange.reply(206, headers, part)

    def listing(self, query):
        prefix, items = query.get("prefix", ""), {}
        for key, contents in sorted(self.objects.items()):
            if not key.startswith(prefix) or key <= query.get("start-after", ""):
                continue
            if "delimiter" in query and (slash := key.find("/", len(prefix)) + 1):
                items[
                    f"<CommonPrefixes><Prefix>{escape(key[:slash])}</Prefix></CommonPrefixes>"
                ] = 0
            else:
                items[
                    f"<Contents><Key>{escape(key)}</Key><Size>{len(contents)}</Size>"
                    f"<LastModified>2026-01-01T00:00:00.000Z</LastModified>"
                    f"<ETag>{etag(contents)}</ETag></Contents>"
                ] = 0
        body = "".join(items)
        return f"<ListBucketResult><IsTruncated>false</IsTruncated>{body}</ListBucketResult>"


@contextlib.contextmanager
def serving():
    bucket = Bucket()
    with proxy["serving"](bucket.serve) as server:
        bucket.url = server.url
        yield bucket


def kinesis(shards):
    """Serves the sequence numbers of each shard. The first is closed, and is the others' parent."""
    parent, *children = shards

    def answer(action, asked):
        if action == "DescribeStreamSummary":
            summary = {"RetentionPeriodHours": 10**6, "StreamCreationTimestamp": 1.5e9}
            return {"StreamDescriptionSummary": summary}
        if action == "ListShards":
            listed = [{"ShardId": name, "ParentShardId": parent} for name in children]
            return {"Shards": [{"ShardId": parent}, *listed]}
        if action == "GetShardIterator":
            return {"ShardIterator": f"{asked['ShardId']} {asked.get('StartingSequenceNumber', 0)}"}
        shard, last = asked["ShardIterator"].split()
        numbers = [n for n in shards[shard] if n > int(last)]
        common = {"Data": "", "PartitionKey": "k", "ApproximateArrivalTimestamp": 1.6e9}
        reply = {"Records": [{"SequenceNumber": str(n), **common} for n in numbers]}
        if shard != parent:
            reply["NextShardIterator"] = f"{shard} {max(numbers, default=last)}"
        return reply

    def serve(exchange):
        action = exchange.fields["x-amz-target"].split(".")[1]
        exchange.reply(200, body=answer(action, json.loads(exchange.body)))

    return proxy["serving"](serve)


@contextlib.contextmanager
def web(files, port=0):
    """Serves `files` by their paths, and refuses a URL with "expired" in it."""

    def serve(exchange):
        body = files.get(urllib.parse.urlsplit(exchange.path).path)
        if body is None or "expired" in exchange.path:
            return exchange.reply(404 if body is None else 403)
        return exchange.reply(200, {"etag": etag(body.encode())}, body)

    with proxy["serving"](serve, port=port) as server:
        yield server
