"""Settings that point at a team's own servers, with TLS and SASL."""

import socket
from contextlib import ExitStack
from dataclasses import replace

import psycopg
import pytest
import trustme
from support import DEMO, DEMO_POSTS, Home, eventually

from rumorwatch.settings import Settings
from rumorwatch.stack import kafka, processes, triton
from rumorwatch.stack.state import read_state

LOGIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_team="s3cret";'


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """A Kafka that wants TLS and a login, and a Triton that wants a client certificate."""
    folder = tmp_path_factory.mktemp("servers")
    settings, authority = Settings(home=folder), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    ca, cert, key, both = (folder / f"{name}.pem" for name in ("ca", "cert", "key", "both"))
    authority.cert_pem.write_to_path(ca)
    certificate.cert_chain_pems[0].write_to_path(cert)
    certificate.private_key_pem.write_to_path(key)
    processes.run("convert the key", ["openssl", "pkey", "-in", key, "-out", both])
    certificate.cert_chain_pems[0].write_to_path(both, append=True)

    ports = kafka_port, triton_port = processes.free_port(), processes.free_port()
    secured = {
        "listener.security.protocol.map": "CLIENTS:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.clients.plain.sasl.jaas.config": LOGIN.replace(
            ";", ' username="team" password="s3cret";'
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
    }
    plain = triton.prepare(settings, triton_port)
    tls = [f"--grpc-server-cert={cert}", f"--grpc-server-key={key}", f"--grpc-root-cert={ca}"]
    launches = {
        "kafka": kafka.prepare(settings.cache, settings.folder("kafka"), kafka_port, secured),
        "triton": replace(plain, command=[*plain.command, "--grpc-use-ssl-mutual=true", *tls]),
    }
    with ExitStack() as running:
        running.callback(triton.clear_remains, settings)
        for name, launch in launches.items():
            running.callback(processes.start(launch, folder / f"{name}.log").stop)
        eventually(lambda: all(processes.listening(f"127.0.0.1:{port}") for port in ports))
        yield f"""
            [kafka]
            servers = "127.0.0.1:{kafka_port}"
            tls = true
            ca_file = "{ca}"
            sasl_mechanism = "PLAIN"
            username = "team"
            password = "s3cret"
            [triton]
            address = "127.0.0.1:{triton_port}"
            tls = true
            ca_file = "{ca}"
            cert_file = "{cert}"
            key_file = "{key}"
        """


@pytest.fixture
def team(home: Home, servers, database):
    home.path.mkdir()
    (home.path / "rumorwatch.toml").write_text(servers)
    home.environment["RUMORWATCH_POSTGRES_URL"] = database
    return home


def test_up_starts_only_its_own_services_and_posts_flow(team):
    team.run("up", "--detach")
    assert list(read_state(team.settings).children) == ["worker-1", "console", "adapt"]
    team.run("ingest", DEMO, "--wait")
    with psycopg.connect(team.environment["RUMORWATCH_POSTGRES_URL"]) as db:
        assert db.execute("SELECT count(*) FROM labeled_posts").fetchone() == (len(DEMO_POSTS),)
        assert db.execute("SELECT count(*) FROM alerts").fetchone() == (3,)
        eventually(lambda: not db.execute("SELECT * FROM store.outbox").fetchall())
    team.run("down")
    assert not any("s3cret" in log.read_text() for log in (team.path / "logs").iterdir())


def test_a_worker_that_is_waiting_for_triton_stops_when_told_and_loses_nothing(team, tmp_path):
    team.environment["RUMORWATCH_KAFKA_POSTS_TOPIC"] = team.environment[
        "RUMORWATCH_KAFKA_GROUP"
    ] = "w"
    team.environment["BROKER_URL"] = "redis://127.0.0.1:1"
    team.run("ingest", DEMO)
    log, empty = tmp_path / "worker.log", tmp_path / "empty"
    empty.mkdir()
    with socket.socket() as silent, log.open("w") as output:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        cut_off = Home(team.path, **team.environment | {"RUMORWATCH_TRITON_ADDRESS": address})
        worker = cut_off.start("worker", stderr=output, cwd=empty)
        eventually(lambda: "Waiting to try again" in log.read_text())
        worker.terminate()
        assert worker.wait(30) == 0
    assert list(empty.iterdir()) == []

    team.run("up", "--detach")
    eventually(lambda: len(team.sql("SELECT id FROM labeled_posts")) == len(DEMO_POSTS))
    assert team.sql("SELECT * FROM dead_letters") == []


def test_a_worker_with_a_malformed_database_address_stops_and_says_so(team):
    team.environment["RUMORWATCH_POSTGRES_URL"] = "nonsense"
    assert "postgres.url" in team.run("worker", status=1).stderr


def test_a_wrong_password_is_named_and_not_shown(team):
    team.environment["RUMORWATCH_KAFKA_PASSWORD"] = "hunter2"
    said = team.run("ingest", DEMO, status=1).stderr
    assert "kafka.username and kafka.password" in said
    assert "hunter2" not in said


def test_a_certificate_from_another_authority_is_refused(team, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    team.environment["RUMORWATCH_KAFKA_CA_FILE"] = str(tmp_path / "other.pem")
    assert "certificate verify failed" in team.run("ingest", DEMO, status=1).stderr
