"""The servers and outputs of faults.py, and how two runs' outputs differ."""

from __future__ import annotations

import csv
import json
import os
import sqlite3
import sys
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
from measure import note, require
from postgres_server import postgres
from relay import Relay

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.brokers import RabbitQueue, RedisStream
from support.services import RabbitMQ, Redis


class Services:
    """Workers reach each through a relay, which can cut their connections."""

    def __init__(self) -> None:
        with ExitStack() as held:
            self.database = held.enter_context(postgres())
            self.redis, self.rabbitmq = (
                held.enter_context(closing(Redis())),
                held.enter_context(closing(RabbitMQ())),
            )
            self.redis.start()
            self.rabbitmq.start()
            ports = {
                "PostgreSQL": self.database.port,
                "Redis": self.redis.port,
                "RabbitMQ": self.rabbitmq.port,
            }
            self.relays = {name: held.enter_context(closing(Relay(port, 0))) for name, port in ports.items()}
            self._held = held.pop_all()

    def relayed(self, url: str) -> str:
        for relay in self.relays.values():
            url = url.replace(f":{relay.target}/", f":{relay.port}/")
        return url

    def new_database(self) -> str:
        self.database.new_database()
        return self.relayed(self.database.url())

    def close(self) -> None:
        self._held.close()


class Outputs:
    """Each worker has files of its own. The table and the queues are shared."""

    def __init__(self, services: Services, folder: Path, workers: int) -> None:
        self.records: dict[str, Counter[str]] = {}
        self.redelivered = 0
        self._name, self._database = f"t{os.urandom(6).hex()}", services.database.url("postgres")
        self._queues = RedisStream(services.redis, self._name), RabbitQueue(services.rabbitmq, self._name)
        self._folders = [folder / str(worker) for worker in range(workers)]
        shared = [
            *map(services.relayed, (f"{self._database}?table={self._name}", *(q.url for q in self._queues)))
        ]
        self.flags = []
        for own in self._folders:
            own.mkdir(parents=True)
            targets = (
                *(f"{own}/{name}" for name in ("a.jsonl", "a.csv", "a.sqlite?table=a", "markdown/")),
                *shared,
            )
            self.flags.append([word for target in targets for word in ("-o", target)])

    def are_begun(self) -> bool:
        return all((own / "a.jsonl").exists() for own in self._folders)

    def read(self) -> None:
        """Under keys such as `csv 1`: a kind of output, and its worker."""
        records = self.records
        for worker, own in enumerate(self._folders):
            records[f"jsonl {worker}"] = Counter((own / "a.jsonl").read_text().splitlines())
            with open(own / "a.csv", newline="") as file:
                records[f"csv {worker}"] = Counter(map(repr, csv.reader(file)))
            with closing(sqlite3.connect(own / "a.sqlite")) as db:
                records[f"sqlite {worker}"] = Counter(
                    map(repr, db.execute("SELECT url, title, markdown FROM a"))
                )
            records[f"folder {worker}"] = Counter(
                page.read_text() for page in (own / "markdown").rglob("*.md")
            )
        with psycopg.connect(self._database) as server:
            rows = server.execute(f"SELECT url, title, markdown FROM {self._name}")
            records["postgresql 0"] = Counter(map(repr, rows))
        for queue in self._queues:
            messages = queue.read()
            self.redelivered += len(messages) - len(set(messages))
            require(len(messages) <= 3 * len(set(messages)), f"a flood of {len(messages)} messages")
            records[f"{type(queue).__name__} 0"] = Counter(
                repr(json.loads(body)) for _, body in set(messages)
            )


def differences(clean: Outputs, faulty: Outputs) -> dict[str, int]:
    found = {"Records compared": 0, "Lost": 0, "Repeated or wrong": 0}
    for name, got in faulty.records.items():
        wanted = clean.records[f"{name.split()[0]} 0"]
        require(wanted, f"the clean run wrote nothing to {name}")
        found["Records compared"] += wanted.total()
        for label, records in (("Lost", wanted - got), ("Repeated or wrong", got - wanted)):
            found[label] += records.total()
            if records:
                note(f"{name}: {label}: {records.total()}, such as {next(iter(records))[:120]}")
    return found | {"Sent to a queue again, with the same id": faulty.redelivered}
