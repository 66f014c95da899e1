"""What a host is told about a run: the same on every back end."""

import json
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from emulator.arrays import Array, Ints
from emulator.learning.frameworks import load_model
from emulator.learning.model import Model, Recipe, Trainer
from emulator.learning.shard import Shard
from emulator.links.contacts import ContactLinks
from emulator.links.faults import FaultScript
from emulator.links.medium import Medium
from emulator.links.table import LinkTable
from emulator.networks.contacts.visits import Attendance, Visits
from emulator.networks.schedules import Schedule, schedule_of
from emulator.protocols.events import EventProtocol
from emulator.protocols.rounds import RoundProtocol
from emulator.runtime import wire
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.stopping import StopRule
from emulator.runtime.user_code import Sources


@dataclass(frozen=True)
class Settings:
    """What all hosts have in common. A *step* is a round, or an event protocol's `period`."""

    protocol: str
    """The protocol's class, as `module:Name`."""
    parameters: Mapping[str, Any]
    seed: int
    network_size: int
    stop: StopRule
    shaped: bool
    """Whether messages have deadlines. If not, the real clock is the only one."""
    model: Mapping[str, Any] | None = None
    """The fields of the `Recipe` for the model that nodes train."""
    model_size: int = 0
    """How many weights a model has, which is what a Byzantine node falsifies of a message."""
    sampled_steps: Sequence[int] = ()
    """The steps at which hosts report figures for each node."""
    sampled_columns: int = 1
    """How many columns of the estimates are among those figures."""
    sampled_stride: int = 1
    """The stride between those columns. Hosts measure the error at this stride too."""
    period: float = 0
    """The length of a step. Rounds have none, unless nodes move."""
    lookahead: float = 0
    """The least delay of any link."""
    silences: Sequence[Sequence[float]] = ()
    """The starts and ends of emulated times that pass without waiting."""
    metered: bool = False
    """Whether hosts count the radios' time."""
    visits: Sequence[Sequence[float]] = ()
    """The columns of the nodes' `Visits`, if they arrive and leave."""

    @cached_property
    def attendance(self) -> Attendance | None:
        if not self.visits:
            return None
        return Attendance(Visits(*map(np.array, self.visits)), self.network_size, self.period)

    @cached_property
    def protocol_class(self) -> type[Any]:
        found = pkgutil.resolve_name(self.protocol)
        if not (isinstance(found, type) and issubclass(found, RoundProtocol | EventProtocol)):
            raise TypeError(f"{self.protocol} is neither a RoundProtocol nor an EventProtocol")
        return found

    @property
    def in_rounds(self) -> bool:
        return issubclass(self.protocol_class, RoundProtocol)

    def equip(
        self, data: Mapping[str, Array], *rows: int
    ) -> tuple[Mapping[str, Array], Trainer | None]:
        """The data and trainer of one node or of `rows` nodes, with first weights as `initial`."""
        if not (model := self.architecture):
            return data, None
        initial = np.broadcast_to(model.initial_weights, (*rows, len(model.initial_weights)))
        return {**data, "initial": initial}, Trainer(model, Shard.from_arrays(data))

    @cached_property
    def architecture(self) -> Model | None:
        return load_model(Recipe(**self.model)) if self.model else None

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the nodes' estimates."""
        return self.architecture.initial_weights.dtype if self.architecture else np.dtype(float)


@dataclass(frozen=True, eq=False)
class HostLinks:
    """A host's nodes, ascending, and their links, ordered by node and then by neighbour."""

    ids: Ints
    degrees: Ints
    link_ids: Ints
    """Per link: its index in the whole graph."""
    neighbours: Ints
    """Per link: the node at the other end."""
    neighbour_hosts: Ints
    neighbour_degrees: Ints
    places: Ints
    """Per link: this node's place among the other end's neighbours."""
    all_hosts: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """On a shared medium: the host of each node of the network."""

    @cached_property
    def rows(self) -> Ints:
        """Per link: the place in `ids` of the node at this end."""
        return np.repeat(np.arange(len(self.ids)), self.degrees)

    def among(self, near: Ints, far: Ints) -> tuple[Ints, Ints]:
        """Find links by their two ends. Returns the indices of the hosted pairs and their links."""
        rows = np.searchsorted(self.ids, near).clip(max=len(self.ids) - 1)
        pairs = np.flatnonzero(self.ids[rows] == near)
        return pairs, np.searchsorted(self._keys, (rows[pairs].astype(np.int64) << 32) + far[pairs])

    @cached_property
    def _keys(self) -> Ints:
        return (self.rows.astype(np.int64) << 32) + self.neighbours


@dataclass(frozen=True, eq=False)
class Assignment:
    host: int
    hosts: int
    settings: Settings
    layout: HostLinks
    links: LinkTable
    """The incoming links for a round protocol, or the outgoing ones for an event protocol."""
    data: Mapping[str, Array] = field(default_factory=dict)
    """The nodes' input arrays. For an event protocol the keys are `node/name`."""
    contacts: ContactLinks | None = None
    """The contacts of this host's nodes, for an event protocol."""
    schedule: Schedule | None = None
    faults: FaultScript | None = None
    modules: Sources = field(default_factory=dict)
    exam: Mapping[str, Array] = field(default_factory=dict)
    """The `Exam` on which the host scores its nodes' models at sampled steps."""

    @property
    def in_windows(self) -> bool:
        """Whether all hosts advance together, a lookahead at a time, with host 0 keeping count."""
        settings = self.settings
        if self.hosts == 1 or settings.in_rounds or not settings.shaped:
            return False
        return not (self.contacts and settings.protocol_class.only_transfers)

    @cached_property
    def peers(self) -> list[int]:
        """The hosts that this one talks to."""
        hosts = self.layout.neighbour_hosts
        if self.in_windows or self.links.medium:
            hosts = np.append(hosts, np.arange(self.hosts if self.host == 0 else 1))
        return other_hosts(hosts, self.host)

    def encode(self) -> proto.Assignment:
        parts = {name: getattr(self, name) for name in ("layout", "contacts", "schedule", "faults")}
        parts |= {"links": self.links, "medium": self.links.medium}
        tables: dict[str, Any] = {
            name: wire.encode_arrays(
                {key.name: getattr(part, key.name) for key in fields(part) if key.name != "medium"}
            )
            for name, part in parts.items()
            if part
        }
        return proto.Assignment(
            host=self.host,
            settings=json.dumps(asdict(self.settings)),
            data=wire.encode_arrays(self.data),
            modules=self.modules,
            exam=wire.encode_arrays(self.exam),
            **tables,
        )

    @classmethod
    def decode(cls, message: proto.Assignment) -> Self:
        def table(kind: Callable[..., Any], columns: Mapping[str, proto.Array]) -> Any:
            arrays = wire.decode_arrays(columns).items()
            return kind(**{k: v if v.ndim else v.item() for k, v in arrays}) if arrays else None

        settings = json.loads(message.settings)
        return cls(
            host=message.host,
            hosts=len(message.switch_of or message.addresses),
            settings=Settings(**settings | {"stop": StopRule(**settings["stop"])}),
            layout=table(HostLinks, message.layout),
            links=table(partial(LinkTable, medium=table(Medium, message.medium)), message.links),
            contacts=table(ContactLinks, message.contacts),
            schedule=table(schedule_of, message.schedule),
            faults=table(FaultScript, message.faults),
            data=wire.decode_arrays(message.data),
            modules=dict(message.modules),
            exam=wire.decode_arrays(message.exam),
        )


def other_hosts(hosts: Ints, own: int) -> list[int]:
    """The distinct hosts other than `own`, ascending. `np.unique` would import `numpy.ma`."""
    return [host for host in np.flatnonzero(np.bincount(hosts)).tolist() if host != own]
