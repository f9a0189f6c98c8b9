"""The messages between an engine and its frontier. Each is a copy, which neither side changes once it is sent."""

from __future__ import annotations

from enum import IntEnum

from msgspec import Struct

from skitter._model.records import Purpose, Seed, Task, Visit


class HostSnapshot(Struct, array_like=True, gc=False, frozen=True):
    """The columns of a host's row that the engine writes. The frontier counts its pages and changes."""

    id: int
    ready_at: float
    delay: float
    latency: float
    requests: int
    throttled: int
    addresses: str | None
    postponed: str | None
    detail: str | None


class Batch(Struct, frozen=True):
    """Everything that one transaction records."""

    visits: list[Visit] = []
    seeds: list[Seed] = []
    hosts: list[HostSnapshot] = []
    # For each host's id: when each scheme's robots.txt was fetched, and its text.
    robots: dict[int, dict[str, tuple[float, str]]] = {}
    sitemaps: list[tuple[str, Purpose]] = []
    sessions: dict[str, bytes] = {}
    # Hosts that leave the engine, each with the time before which it should not come back.
    retired: dict[int, float] = {}
    # The URLs whose POST is sent once this batch is committed.
    posts: list[int] = []
    # The sources whose last seeds are in this batch.
    loaded: list[str] = []

    @property
    def is_empty(self) -> bool:
        return not any(getattr(self, field) for field in self.__struct_fields__)


class Pressure(IntEnum):
    """Whether a worker would take hosts from another, or give some up."""

    IDLE = -1
    STEADY = 0
    BUSY = 1


class HostDemand(Struct, array_like=True, gc=False, frozen=True):
    """So many more URLs of one host, other than those that the engine holds."""

    host: int
    amount: int
    held: list[int] = []


class LeaseRequest(Struct, frozen=True):
    """What the engine has room for."""

    demands: list[HostDemand] = []
    new_hosts: int = 0
    # The URLs to lease with each new host.
    first_window: int = 0
    # How many hosts it has in each shard. It cannot give up such a shard yet.
    shards: dict[int, int] = {}
    pressure: Pressure = Pressure.STEADY
    # Requests to reserve under the whole crawl's --rate, and the seconds before it could start the first.
    tokens: int = 0
    lead: float = 0.0
    # The last record that every output has got.
    delivered: int = 0
    # Whether more seeds follow this batch's, and whether the run has reached --max-pages.
    is_loading: bool = False
    is_ending: bool = False


class LeasedHost(Struct, array_like=True, gc=False, frozen=True):
    """A host that joins the engine. The fields up to `session` are its rows in the store."""

    id: int
    name: str
    domain: str
    shard: int = 0
    ready_at: float = 0.0
    latency: float = 0.0
    requests: int = 0
    throttled: int = 0
    addresses: str | None = None
    pages: int = 0
    mirror_of: str | None = None
    robots: bytes | None = None
    session: bytes | None = None
    # Whether a seed names it, and the origins that get the user's headers and cookies.
    named: bool = False
    trusted: frozenset[str] = frozenset()


class LeaseResult(Struct, frozen=True):
    counts: dict[str, int] = {}
    hosts: list[LeasedHost] = []
    queues: dict[int, list[Task]] = {}
    # The stored pages of each host in the batch.
    pages: dict[int, int] = {}
    # Hosts found to be mirrors, by id, with the origin that each mirrors.
    mirrors: dict[int, str] = {}
    # Where seeds' redirects led.
    landings: list[str] = []
    surplus_shards: frozenset[int] = frozenset()
    # When the next waiting host is due.
    next_due: float = float("inf")
    # When the first of the reserved requests may start.
    tokens_from: float = 0.0
    drained: bool = False
    # Whether the frontier has work of its own left, for which another exchange should follow at once.
    has_more: bool = False
