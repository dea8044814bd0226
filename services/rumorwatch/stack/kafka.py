"""Apache Kafka as one KRaft node."""

import base64
import re
import shutil
import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path

from rumorwatch.stack import processes
from rumorwatch.stack.downloads import cached, from_conda_forge
from rumorwatch.stack.processes import LOOPBACK, Launch

PORT = 19092
_VERSION = "4.1.2"
_JVM = (
    *("-Xms128m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss",
)
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENTS",
    "listener.security.protocol.map": "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
    # No other replica stands behind an acknowledgement, so the disk must.
    "log.flush.interval.messages": 1,
    "log.cleaner.dedupe.buffer.size": 8_388_608,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 3_000,
}


def _java_tools(cache: Path) -> tuple[list[str], list[str]]:
    """The commands for Java and Maven: this machine's if they will do, else conda-forge's."""
    if shutil.which("java") and shutil.which("mvn"):
        said = subprocess.run(["java", "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"\d+", said)) and int(version[0]) >= 17:
            return ["java"], ["mvn"]
    tools = from_conda_forge(cache, "java", ["openjdk >=17,<26", "maven"])
    home = tools / "lib" / "jvm"
    return [str(home / "bin" / "java")], ["env", f"JAVA_HOME={home}", str(tools / "bin" / "mvn")]


def prepare(cache: Path, folder: Path, port: int, overrides: Mapping[str, object] = {}) -> Launch:
    """Fetches the broker, writes its settings, and formats its storage the first time."""
    java, maven = _java_tools(cache)

    def fetch(target: Path) -> None:
        target.mkdir()
        pom = shutil.copy(Path(__file__).with_name("kafka-pom.xml"), target / "pom.xml")
        options = ["-B", "-q", "-C", f"-Dkafka.version={_VERSION}", f"-DoutputDirectory={target}"]
        options.append(f"-Dmaven.repo.local={cache / 'maven'}")
        processes.run("fetch Kafka", [*maven, "-f", pom, *options, "dependency:copy-dependencies"])

    jvm = [*java, *_JVM, "-cp", str(cached(cache, f"kafka-{_VERSION}", fetch) / "*")]
    controller = f"{LOOPBACK}:{processes.free_port()}"
    properties = _ONE_NODE | {
        "listeners": f"CLIENTS://{LOOPBACK}:{port},CONTROLLER://{controller}",
        "controller.quorum.voters": f"1@{controller}",
        # Relative, since a properties file gives commas and backslashes in a path a meaning.
        "log.dirs": "data",
        **overrides,
    }
    file = folder / "server.properties"
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    if not (folder / "data" / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", str(file)]
        processes.run("format Kafka's storage", [*jvm, *tool], folder)
    return Launch([*jvm, "kafka.Kafka", file], folder=folder)
