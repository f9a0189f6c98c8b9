"""Real servers on free loopback ports, each in a folder of its own, which tests may stop and start."""

import ctypes
import itertools
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.needs import ROOT, absent, need_program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def need_module(name):
    try:
        return __import__(name)
    except ImportError:
        return absent(f"the Python package {name}")


class Daemon:
    """A server process and its folder. Under root it runs as nobody, since PostgreSQL insists."""

    def __init__(self, name):
        # Not under pytest's tmp_path, which another user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"skitter-{name}-"))
        self.process = None
        self._options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def spawn(self, command, env=None):
        with open(self.folder / "log", "ab") as log:
            return subprocess.Popen(
                list(map(str, command)), stdout=log, env=os.environ | (env or {}), **self._options
            )

    def start(self, command, probe, env=None):
        """Run `command`, and return once `probe` no longer raises."""
        if self.process:
            return
        self.process = self.spawn(command, env)
        deadline = time.monotonic() + 150
        while True:
            try:
                probe()
                return
            except Exception as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop(signal.SIGTERM)
                    raise RuntimeError(f"{command[0]} did not start:\n{self.log()}") from error
                time.sleep(0.05)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-3000:]

    def stop(self, how):
        process, self.process = self.process, None
        if process:
            process.send_signal(how)
            try:
                process.wait(60)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def remove(self):
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres:
    """`url` needs no password. Any other role that a test creates does."""

    def __init__(self, standby_of=None, programs=None):
        self._psycopg = need_module("psycopg")
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = programs or Path(need_program("initdb", *versions)).resolve().parent
        self._daemon = Daemon("postgres")
        self._numbers = itertools.count(1)
        self.port = free_port()
        self.url = f"postgresql://skitter@127.0.0.1:{self.port}/postgres"
        options = ["--username=skitter", "--encoding=UTF8", "--no-locale", "--no-sync", "--auth=trust"]
        command = [self._bin / "initdb", "data", *options]
        if standby_of:
            command = [self._bin / "pg_basebackup", "-NR", "-c", "fast", "-D", "data", "-d", standby_of.url]
        if self._daemon.spawn(command).wait():
            raise RuntimeError(f"initdb failed:\n{self._daemon.log()}")
        rules = "host all skitter 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        rules += "host replication skitter 127.0.0.1/32 trust\n"
        (self._daemon.folder / "data" / "pg_hba.conf").write_text(rules)

    def start(self):
        command = [self._bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]
        self._daemon.start(command, lambda: self._psycopg.connect(self.url, connect_timeout=5).close())

    def stop(self):
        self._daemon.stop(signal.SIGINT)

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with self._psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def close(self):
        self.stop()
        self._daemon.remove()


class Redis:
    def __init__(self):
        need_module("redis")
        self._program = need_program("redis-server")
        self._daemon = Daemon("redis")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", self.port, "--appendonly", "yes"]
        self._daemon.start(command, self._ping)

    def _ping(self):
        with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
            connection.sendall(b"PING\r\n")
            assert connection.recv(64) == b"+PONG\r\n"

    def stop(self):
        self._daemon.stop(signal.SIGTERM)

    def close(self):
        self.stop()
        self._daemon.remove()


class RabbitMQ:
    """A node with its own port mapper, so that nothing outlives it or meets an installed one."""

    def __init__(self):
        self._pika = need_module("pika")
        # Debian's /usr/sbin wrapper switches to the system's user and folders.
        direct = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
        self._program = direct if direct.exists() else need_program("rabbitmq-server")
        epmd = need_program("epmd")
        self._daemon = Daemon("rabbitmq")
        self.port, mapper_port = free_port(), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/%2F"
        self._mapper = self._daemon.spawn([epmd, "-address", "127.0.0.1", "-port", mapper_port])
        folder = self._daemon.folder
        (folder / "plugins").write_text("[].\n")
        (folder / "rabbitmq.conf").write_text("max_message_size = 1000000\n")
        self._env = {
            "HOME": str(folder),
            "ERL_EPMD_PORT": str(mapper_port),
            "RABBITMQ_NODENAME": "skitter@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "absent"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none "
            "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        }

    def start(self):
        self._daemon.start([self._program], lambda: self.connect().close(), self._env)

    def connect(self):
        socket.create_connection(("127.0.0.1", self.port), timeout=5).close()
        return self._pika.BlockingConnection(self._pika.URLParameters(self.url))

    def stop(self):
        self._daemon.stop(signal.SIGTERM)

    def close(self):
        self.stop()
        self._mapper.terminate()
        self._mapper.wait()
        self._daemon.remove()


class Kafka:
    """librdkafka's mock cluster, which speaks the wire protocol, or the one that TEST_KAFKA_BROKERS names.

    `url` has no topic: add /NAME. The mock lives in the test process, and keeps its messages while stopped.
    """

    def __init__(self):
        package = Path(need_module("confluent_kafka").__file__).parent
        self.brokers = os.environ.get("TEST_KAFKA_BROKERS")
        self._cluster = None
        if not self.brokers:
            # The Python client cannot stop a mock broker, so this calls the library under it.
            self._library = ctypes.CDLL(str(next(package.glob("cimpl*.so"))))
            settings = self._call("conf_new")
            self._call("conf_set", settings, b"log_level", b"0", None, ctypes.c_size_t(0))
            self._handle = self._call("new", 0, settings, None, ctypes.c_size_t(0))
            self._cluster = self._call("mock_cluster_new", self._handle, 1)
            self.brokers = ctypes.string_at(self._call("mock_cluster_bootstraps", self._cluster)).decode()
            # Or the first consumer of each group waits three seconds for others.
            self._call("mock_group_initial_rebalance_delay_ms", self._cluster, 0)
        self.url = f"kafka://{self.brokers}"
        # A group waits this long for a member that has left. A real broker allows no less than six seconds.
        self.session_ms = 3000 if self._cluster else 6000

    def _call(self, name, *arguments):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def start(self):
        if self._cluster:
            self._call("mock_broker_set_up", self._cluster, 1)

    def stop(self):
        if not self._cluster:
            pytest.skip("cannot stop the cluster that TEST_KAFKA_BROKERS names")
        self._call("mock_broker_set_down", self._cluster, 1)

    def close(self):
        if self._cluster:
            self._call("mock_cluster_destroy", self._cluster)
            self._call("destroy", self._handle)


class SeaweedFS:
    """An S3 server with the bucket `crawls`. `stop` kills it, and it then takes 15 seconds to start."""

    KEY_ID, SECRET = "AKIASKITTERTESTKEYID", "skitter-test-secret-key"

    def __init__(self):
        need_module("obstore")
        program = need_program("weed", ROOT / ".cache" / "seaweedfs" / "bin")
        self._daemon = Daemon("seaweedfs")
        # The user that runs it may not be able to enter the checkout.
        self._program = shutil.copy(program, self._daemon.folder)
        (self._daemon.folder / "data").mkdir()
        (self._daemon.folder / "data").chmod(0o777)
        keys = [{"accessKey": self.KEY_ID, "secretKey": self.SECRET}]
        user = {"name": "skitter", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self._daemon.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        self._ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self.port = self._ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        options = self._ports | {
            "dir": "data",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
        }
        command = [self._program, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        self._daemon.start(command, self._write)

    def _write(self):
        """An administrator's first write makes the bucket."""
        self.bucket().put("ready", b"ready" * 1000)

    def bucket(self, prefix=None):
        from obstore.store import S3Store

        return S3Store(
            "crawls",
            prefix=prefix,
            aws_endpoint_url_s3=self.url,
            access_key_id=self.KEY_ID,
            secret_access_key=self.SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def stop(self):
        self._daemon.stop(signal.SIGKILL)
        for name, port in self._ports.items():
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def close(self):
        self.stop()
        self._daemon.remove()


def _serve(server):
    try:
        server.start()
        yield server
    finally:
        server.close()


@pytest.fixture(scope="session")
def postgres():
    yield from _serve(Postgres())


@pytest.fixture(scope="session")
def redis_server():
    yield from _serve(Redis())


@pytest.fixture(scope="session")
def rabbitmq():
    yield from _serve(RabbitMQ())


@pytest.fixture(scope="session")
def kafka():
    yield from _serve(Kafka())


@pytest.fixture(scope="session")
def seaweedfs():
    yield from _serve(SeaweedFS())
