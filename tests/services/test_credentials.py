"""Where credentials come from. Token and metadata services are stand-ins on loopback."""

import base64
import contextlib
import json
import os
import ssl
import subprocess
import sys
import time
from datetime import datetime, timezone
from urllib.parse import parse_qsl, urlsplit

import pytest

import lochan
import proxy
from servers import AZURE_ACCOUNT, AZURE_KEY, S3_KEY_ID, S3_SECRET, Store, azure_signature

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
KEYS = f"aws_access_key_id = {S3_KEY_ID}\naws_secret_access_key = {S3_SECRET}\n"


def use(cli, store, name, environment=None, status=0, **changes):
    """Writes a table and reads it back."""
    table = f"delta.`{store.root}/{name}`"
    script = f"CREATE TABLE {table} AS SELECT 7 AS id; SELECT id FROM {table}"
    environment = {**os.environ, **{key: str(value) for key, value in (environment or {}).items()}}
    done = cli(
        "sql", "--format=csv", script, *store.flags(**changes), env=environment, status=status
    )
    assert status or done.stdout == "id\n7\n"
    return done


def keys(life=3600):
    expiry = datetime.fromtimestamp(time.time() + life, timezone.utc).isoformat()
    return {"AccessKeyId": S3_KEY_ID, "SecretAccessKey": S3_SECRET, "Expiration": expiry}


def form_of(exchange):
    return dict(parse_qsl(exchange.body.decode() or urlsplit(exchange.path).query))


# ---- AWS ----


def test_the_environment(cli, s3, name):
    use(cli, Store(s3.root, s3.port, {}), name, s3.options)


def test_given_keys_do_not_take_the_environments_token(cli, s3, name):
    use(cli, s3, name, {"AWS_ACCESS_KEY_ID": "other", "AWS_SESSION_TOKEN": "of the other"})


def test_settings_give_options_and_hide_secrets(cli, s3, name):
    script = "".join(f"SET lochan.storage.{key} = {value};" for key, value in s3.options.items())
    table = f"delta.`{s3.root}/{name}`"
    script += f"CREATE TABLE {table} AS SELECT 1; EXPLAIN SELECT * FROM {table};"
    done = cli("sql", script + f"DESCRIBE HISTORY {table}; DESCRIBE DETAIL {table}; SET")
    assert "lochan.storage.AWS_REGION" in done.stdout and S3_SECRET not in done.stdout
    reset = f"RESET lochan.storage.AWS_ALLOW_HTTP; SELECT * FROM {table}"
    assert "allow_http" in cli("sql", script.split("CREATE")[0] + reset, status=1).stderr


@pytest.mark.parametrize("profile", ["default", "work", "process", "role"])
def test_profiles(cli, s3, name, tmp_path, profile):
    """MinIO itself checks the signature of the request for a role."""
    (tmp_path / "keys.json").write_text(json.dumps({"Version": 1, **keys()}))
    (tmp_path / "credentials").write_text(f"# ours\n[default]\n{KEYS}\n[ work ]\n{KEYS}")
    (tmp_path / "config").write_text(
        f"[profile process]\ncredential_process = cat {tmp_path}/keys.json\n"
        "[profile role]\nrole_arn = arn:xxx:xxx:xxx:xxxx\nsource_profile = work\n"
        "s3 =\n  role_arn = nested\n"
    )
    files = {"AWS_CONFIG_FILE": tmp_path / "config"}
    files["AWS_SHARED_CREDENTIALS_FILE"] = tmp_path / "credentials"
    with proxy.serving(upstream=s3.port) as server:
        use(cli, s3.via(server.port), name, {**files, "AWS_PROFILE": profile}, **NO_KEYS)
    assert (server.trips[0].target == "/") == (profile == "role")
    assert '"absent"' in use(cli, s3, name, {**files, "AWS_PROFILE": "absent"}, 1, **NO_KEYS).stderr


def test_a_web_identity(cli, s3, name, tmp_path):
    def sts(exchange):
        form = form_of(exchange)
        if (form["WebIdentityToken"], form["RoleArn"]) != ("good+token", "arn:role"):
            words = (
                f"<Code>InvalidIdentityToken</Code><Message>{form['WebIdentityToken']}</Message>"
            )
            return exchange.reply(
                400, body=f"<ErrorResponse><Error>{words}</Error></ErrorResponse>"
            )
        body = "".join(f"<{key}>{value}</{key}>" for key, value in keys().items())
        for tag in ("Credentials", f"{form['Action']}Result", f"{form['Action']}Response"):
            body = f"<{tag}>{body}</{tag}>"
        exchange.reply(200, body=body)

    with proxy.serving(sts) as server:
        environment = {
            "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token",
            "AWS_ROLE_ARN": "arn:role",
        }
        environment["AWS_ENDPOINT_URL_STS"] = server.url
        (tmp_path / "token").write_text("good+token\n")
        use(cli, s3, name, environment, **NO_KEYS)
        (tmp_path / "token").write_text("stale-token")
        error = use(cli, s3, name, environment, 1, **NO_KEYS).stderr
    assert "InvalidIdentityToken" in error and "stale-token" not in error


def test_an_instance_role(cli, s3, name):
    def metadata(exchange):
        if exchange.command == "PUT":
            exchange.reply(200, body="session")
        elif exchange.fields.get("x-aws-ec2-metadata-token") != "session":
            exchange.reply(401)
        else:
            exchange.reply(200, body=keys() if exchange.path.endswith("/reader") else "reader")

    with proxy.serving(metadata) as server:
        environment = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": server.url}
        assert "no AWS credentials" in use(cli, s3, name, environment, 1, **NO_KEYS).stderr
        assert not server.trips
        environment |= {"AWS_EC2_METADATA_DISABLED": "false", "LOCHAN_METADATA_LOOKUPS": "true"}
        use(cli, s3, name, environment, **NO_KEYS)
    assert len(server.trips) == 3


@contextlib.contextmanager
def container_role(s3, answers):
    """A connection whose container hands out these answers in turn."""

    def agent(exchange):
        is_known = exchange.fields["authorization"] == "pod"
        exchange.reply(200, body=answers.pop(0)) if is_known and answers else exchange.reply(403)

    with proxy.serving(agent) as server:
        options = {key: value for key, value in s3.options.items() if key not in NO_KEYS}
        options["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = server.url
        options["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = "pod"
        with lochan.connect(storage_options=options) as connection:
            yield connection, server


def test_keys_are_renewed_before_they_expire(s3, name):
    start = time.time()
    with container_role(s3, [keys(life=8), keys()]) as (connection, server):
        connection.sql(f"CREATE TABLE delta.`{s3.root}/{name}` AS SELECT 1")
        while len(server.trips) < 2:
            asked = time.time()
            connection.sql(f"SELECT * FROM delta.`{s3.root}/{name}`").fetchall()
            time.sleep(0.2)
    assert asked < start + 8


def test_refused_keys_are_fetched_again(s3, name):
    with container_role(s3, [keys() | {"AccessKeyId": "revoked"}, keys()]) as (connection, server):
        connection.sql(f"CREATE TABLE delta.`{s3.root}/{name}` AS SELECT 1")
    assert len(server.trips) == 2


# ---- Azure and Google. Their emulators check no tokens, so a proxy does. ----

TOKEN = {"access_token": "granted-token", "expires_in": 3600}


@contextlib.contextmanager
def guarded(store, grants):
    """The store behind a check for the token, and the URL of a service that gives it."""

    def guard(exchange):
        if exchange.fields.pop("authorization", None) != "Bearer granted-token":
            return exchange.reply(401)
        if store.root.startswith("az:"):
            exchange.path += "?&"["?" in exchange.path] + azure_signature()
        exchange.forward()

    def service(exchange):
        if grants(exchange):
            return exchange.reply(200, body=TOKEN)
        exchange.reply(400, body={"error": "invalid_client", "error_description": "wrong-secret"})

    with proxy.serving(guard, store.port) as front, proxy.serving(service) as tokens:
        yield store.via(front.port), tokens.url


def test_azure_connection_string_and_long_url(cli, azure, name):
    text = f"DefaultEndpointsProtocol=http;AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};"
    text += f"BlobEndpoint={azure.options['azure_storage_endpoint']};"
    store = Store(f"abfss://lake@{AZURE_ACCOUNT}", azure.port, {})
    use(cli, store, name, {"AZURE_STORAGE_CONNECTION_STRING": text})


def test_an_azure_signature_is_taken_decoded_and_never_shown(cli, azure, name):
    decoded = "?" + "&".join(f"{key}={value}" for key, value in parse_qsl(azure_signature()))
    use(cli, azure, name, azure_storage_account_key=None, sas_token=decoded)
    done = use(cli, azure, name, None, 1, azure_storage_account_key=None, sas_token=decoded + "x")
    assert "403" in done.stderr and "sig=" not in done.stderr


@pytest.mark.parametrize("kind", ["secret", "federated", "managed", "command"])
def test_azure_identities(cli, azure, name, tmp_path, kind):
    def grants(exchange):
        form = form_of(exchange)
        if kind == "managed":
            return exchange.fields["metadata"] == "true" and form["client_id"] == "app"
        proof = form.get("client_secret" if kind == "secret" else "client_assertion")
        return exchange.path == "/tenant/oauth2/v2.0/token" and proof == "pro&of"

    (tmp_path / "token").write_text("pro&of")
    (tmp_path / "az").write_text("""#!/bin/sh\necho '{"accessToken": "granted-token"}'""")
    (tmp_path / "az").chmod(0o755)
    with guarded(azure, grants) as (store, url):
        environment = {"AZURE_CLIENT_ID": "app", "AZURE_TENANT_ID": "tenant"}
        environment |= {"AZURE_AUTHORITY_HOST": url} | {
            "secret": {"AZURE_CLIENT_SECRET": "pro&of"},
            "federated": {"AZURE_FEDERATED_TOKEN_FILE": tmp_path / "token"},
            "command": {"AZURE_USE_AZURE_CLI": "true", "PATH": tmp_path},
            "managed": {"IDENTITY_ENDPOINT": url},
        }[kind]
        use(cli, store, name, environment, azure_storage_account_key=None)
        if kind == "secret":
            changes = {"azure_storage_account_key": None, "client_secret": "wrong-secret"}
            error = use(cli, store, name, environment, 1, **changes).stderr
            assert "invalid_client" in error and "wrong-secret" not in error


def openssl(folder, arguments, **options):
    return subprocess.run(
        ["openssl", *arguments.split()], cwd=folder, capture_output=True, **options
    )


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A folder with key.pem, and cert.pem for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("certificate")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    openssl(folder, f"{request} -addext subjectAltName=IP:127.0.0.1", check=True)
    return folder


@pytest.mark.parametrize("kind", ["service_account", "authorized_user", "machine"])
def test_google_identities(cli, gcs, name, tmp_path, certificate, kind):
    def grants(exchange):
        if kind == "machine":
            return exchange.fields["metadata-flavor"] == "Google"
        if kind == "authorized_user":
            return form_of(exchange)["refresh_token"] == "again"
        signed, _, signature = form_of(exchange)["assertion"].rpartition(".")
        (certificate / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
        check = "dgst -sha256 -prverify key.pem -signature signature"
        claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
        is_sound = openssl(certificate, check, input=signed.encode()).returncode == 0
        return is_sound and claims["iss"] == "robot" and claims["exp"] > time.time()

    with guarded(gcs, grants) as (store, url):
        key = {"type": kind, "token_uri": url, "client_email": "robot", "refresh_token": "again"}
        key["private_key"] = (certificate / "key.pem").read_text()
        (tmp_path / "application_default_credentials.json").write_text(json.dumps(key))
        environment = {
            "service_account": {
                "GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "application_default_credentials.json"
            },
            "authorized_user": {"CLOUDSDK_CONFIG": tmp_path},
            "machine": {
                "GCE_METADATA_HOST": url.removeprefix("http://"),
                "NO_GCE_CHECK": "false",
                "LOCHAN_METADATA_LOOKUPS": "true",
            },
        }[kind]
        store.options = {"google_base_url": f"http://127.0.0.1:{store.port}", "allow_http": "true"}
        use(cli, store, name, environment)


def test_hdfs_names_the_user_that_it_refuses(cli, hdfs, name):
    error = use(cli, hdfs, name, status=1, hdfs_user="stranger").stderr
    assert "STORE_ACCESS_DENIED" in error and '"stranger"' in error


# ---- TLS, and web servers ----


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate / "cert.pem", certificate / "key.pem")
    return context


def test_tls_is_verified(cli, s3, name, certificate, tls):
    with proxy.serving(upstream=s3.port, tls=tls) as server:
        changes = {"AWS_ENDPOINT_URL": server.url, "AWS_ALLOW_HTTP": None}
        assert "certificate" in use(cli, s3, name, status=1, **changes).stderr
        assert not server.trips
        use(cli, s3, name, {"AWS_CA_BUNDLE": certificate / "cert.pem"}, **changes)


def test_a_web_server_is_read_and_its_signed_url_never_shown(cli, certificate, tls):
    """This one ignores ranges."""

    def site(exchange):
        if exchange.path.startswith("/moved"):
            exchange.reply(302, {"location": "/a%20b.csv?sig=hush"})
        elif exchange.path.startswith("/plain"):
            exchange.reply(302, {"location": f"http://127.0.0.1:{exchange.server.port}/"})
        elif exchange.path == "/a%20b.csv?sig=hush":
            exchange.reply(200, body="id\n" + "12\n" * 200_000)
        else:
            exchange.reply(404)

    trust = f"--storage-option=ca_bundle={certificate / 'cert.pem'}"
    with proxy.serving(site, tls=tls) as server:
        for path in ("a%20b.csv?sig=hush", "moved.csv"):
            query = f"SELECT sum(id) AS n FROM read_files('{server.url}/{path}')"
            assert cli.query(query, trust).to_pylist() == [{"n": 2_400_000}]
            assert "hush" not in cli("sql", f"EXPLAIN {query}", trust).stdout
        cli("load", "./t", f"{server.url}/a%20b.csv?sig=hush", trust)
        assert all(b"hush" not in path.read_bytes() for path in cli.folder.glob("t/_delta_log/*"))
        for statement, words in {
            f"SELECT * FROM read_files('{server.url}/none.csv?sig=hush')": "PATH_NOT_FOUND",
            f"SELECT * FROM read_files('{server.url}/plain.csv')": "allow_http",
            f"SELECT * FROM delta.`{server.url}/t`": "cannot be listed",
        }.items():
            error = cli("sql", statement, trust, status=1).stderr
            assert words in error and "hush" not in error
        saving = cli("sql", "SELECT 1", "--output", f"{server.url}/a.csv", trust, status=1)
    assert "STORE_READ_ONLY" in saving.stderr


def test_libcurl_is_not_loaded_for_local_work():
    program = (
        "import lochan; lochan.sql('SELECT 1').fetchall(); print(open('/proc/self/maps').read())"
    )
    assert "libcurl" not in subprocess.check_output([sys.executable, "-c", program], text=True)
