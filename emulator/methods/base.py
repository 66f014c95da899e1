"""The base class of methods. A new one also gets a line in `scenario.protocol.METHODS`."""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from emulator.arrays import Floats
from emulator.links.table import LinkTable
from emulator.methods.costs import REHEARSED_ROUNDS, Costs, rehearse
from emulator.methods.patterns import IN_PAIRS, Pattern
from emulator.methods.timing import Timing
from emulator.networks.topology import Topology, build_topology, time_between_contacts
from emulator.results.measurement import Measurement
from emulator.results.quantities import ENERGY, Presentation
from emulator.results.summary import Sections, Summary, TaskName
from emulator.scenario.contacts import MobilityNetwork
from emulator.scenario.protocol import METHODS, ProtocolSpec, method_class
from emulator.scenario.schedules import Redrawn
from emulator.scenario.schema import Scenario
from emulator.tasks.base import DEFAULT_TRAININGS, OPEN_ENDED, Findings, Setup, Task
from emulator.theory.airtime import Flow
from emulator.theory.confidence import Span
from emulator.theory.contacts import diffusion_time

LEAK = "mass that is sent into a cut link is lost"
BOTH_SEND = "both nodes of a pair send their value"
LEAST_PERIOD = 0.01
"""The shortest period, in seconds, that a method chooses by default."""


class Needs(NamedTuple):
    """A method's requirements. Each field is the reason that a refusal shows, or is empty."""

    two_way: str = ""
    """Every link has a link back."""
    fixed: str = ""
    """The links are the same in every round."""
    uncut: str = ""
    """No fault takes a link away."""
    unbroken: str = ""
    """No link comes back after a fault has cut it."""
    noticed_cuts: str = ""
    """No fault cuts a link that runs one way, whose sender could not tell."""
    balanced: str = ""
    """Where links run one way, all nodes have the same number of them."""
    contacts: str = ""
    """Nodes meet and part."""


class Program(NamedTuple):
    """What the hosts run."""

    protocol: str
    """A `RoundProtocol` or an `EventProtocol`, as `module:Class`."""
    parameters: Mapping[str, Any] = {}
    """Its keyword arguments, as JSON values."""


class Method(ABC):
    """A method: its keys, node code and theory. The constructor checks input and sets `task`."""

    Spec: ClassVar[type[ProtocolSpec]]
    """The keys of the scenario's `protocol` section. Their values are in `spec`."""
    presentation: ClassVar[Presentation] = Presentation()
    """How to show what the method adds to the summary. The task has declared the rest."""
    task: Task
    resends = True
    """Whether a lost message is sent again."""
    period = 0.0
    """For an event protocol, the time that counts as a round. A round protocol has none."""
    deadlines = False
    """Whether hosts follow emulated clocks even on links without shaping."""
    shows_models = True
    """Whether a round's messages are whole models, so that a liar can blend in with them."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.graph = setup, setup.graph
        self.spec: Any = setup.scenario.protocol

    @classmethod
    def needs(cls, spec: Any) -> Needs:
        return Needs()

    @abstractmethod
    def program(self) -> Program: ...

    @cached_property
    def costs(self) -> Costs:
        """What a round sends and computes. By default, what the node code does when it is tried."""
        setup, moving = self.setup, self.setup.topology.contacts
        timed = setup.links.shaped or setup.faults or setup.scenario.runtime.backend == "testbed"
        if self.period or not (moving or (timed and self.rounds)):
            return Costs(self.task.bits)
        costs = rehearse(setup, self.task, *self.program())
        if not (moving or costs.regular):
            setup.notes.append(
                "Rounds, nodes or links are not all alike, so no seconds are predicted."
            )
        elif not moving and (self.rounds or 0) > REHEARSED_ROUNDS:
            setup.notes.append(
                f"The prediction takes all rounds to be like the first {REHEARSED_ROUNDS}."
            )
        return costs

    def describe(self) -> Sections:
        """The method's settings, for the summary."""
        return {}

    # Theory

    @property
    def rounds_to_agree(self) -> int | None:
        """How many rounds theory expects the nodes to need, if it can tell."""
        return None

    def rounds_interval(self, rounds: int) -> Span | None:
        """The rounds within which 95% of runs agree, where theory expects these. None if unknown.

        By default the rounds do not depend on chance.
        """
        return rounds, rounds

    def patience(self) -> int:
        """After how many rounds to give up, unless the scenario says."""
        return 10_000 if self.rounds_to_agree is None else ample_rounds(self.rounds_to_agree)

    def predict(self) -> Findings:
        """What theory says, as if there were no faults. By default, rounds and seconds."""
        if self.rounds is None:
            self.setup.notes.append(
                f"Theory cannot tell how many rounds {self.spec.kind} needs here."
            )
        return Findings({"predicted": self.timing.predict(self.rounds) | self.task.expected()})

    def pattern(self) -> Pattern:
        """How the nodes mix the models that they train, for the theory of drift."""
        return IN_PAIRS if self.period else Pattern()

    def flows(self, links: LinkTable, up: Floats | float) -> Sequence[Flow]:
        """What a round sends over links that are up for these shares of the time, if known."""
        return [flow.on(self.graph, up) for flow in self.timing.flows]

    def predict_under_faults(self) -> Findings | None:
        """What theory says of the run with its faults, if it can follow them."""
        return None

    def conclude(self, run: Measurement, found: Sections) -> Findings:
        """What the run shows of the method, beyond what the task has `found`."""
        return Findings()

    @property
    def rounds(self) -> int | None:
        """How many rounds the run is set to take, or else is expected to."""
        stop = self.task.stop
        return stop.last_step if stop.epsilon is None else self.rounds_to_agree

    @cached_property
    def timing(self) -> Timing:
        period = self.period or self.setup.topology.period
        interval = None if self.task.stop.epsilon is None else self.rounds_interval
        return Timing(self.setup, self.costs, period, self.resends, interval)

    # Before there is a set-up

    @classmethod
    def topology(cls, scenario: Scenario) -> Topology:
        def rounds_needed(network: MobilityNetwork | Redrawn, period: float) -> int:
            """How many rounds to draw: thrice what pairwise gossip, the slowest, should need."""
            if isinstance(network, Redrawn) and scenario.faults:
                return OPEN_ENDED  # Faults may name any pair, and put agreement off for long.
            least, epsilon = cls.extent(scenario, period)
            if epsilon is None:
                return least
            contacts = 4 * (2 - math.log(min(epsilon, 1)))
            if isinstance(network, Redrawn):
                return least + math.ceil(3 * contacts)
            between = time_between_contacts(network)
            usual = between * contacts + diffusion_time(network, 1 / between, min(epsilon, 1))
            return least + math.ceil(3 * usual / period)

        period = getattr(scenario.protocol, "period", None)
        return build_topology(scenario.network, scenario.seed, period, rounds_needed)

    @classmethod
    def overlay(cls, topology: Topology) -> Topology:
        """The links that the method uses, if it lays its own between the network's nodes."""
        return topology

    @classmethod
    def extent(cls, scenario: Scenario, period: float) -> tuple[int, float | None]:
        """The rounds that a run takes in any case, and the agreement that it then waits for."""
        spec: Any = scenario.protocol
        if spec.rounds is not None or getattr(spec, "max_rounds", None):
            return spec.rounds if spec.rounds is not None else spec.max_rounds, None
        return (DEFAULT_TRAININGS, None) if cls.trains(scenario) else (0, spec.epsilon)

    @classmethod
    def trains(cls, scenario: Scenario) -> bool:
        return scenario.model is not None or not hasattr(scenario.protocol, "epsilon")

    @classmethod
    def predict_undrawn(cls, scenario: Scenario) -> Summary | None:
        """The prediction for a network that is too large to draw, if theory can do without it."""
        return None


def ample_rounds(bound: float) -> int:
    """A round limit for nodes that should agree within this bound."""
    return int(3 * bound) + 100


def presentation_of(kinds: Iterable[str], tasks: Iterable[TaskName]) -> Presentation:
    """Merge the presentations of these methods and tasks. The first task words the outcome."""
    own = [method_class(kind).presentation for kind in kinds if kind in METHODS or ":" in kind]
    shared = [pkgutil.resolve_name(f"emulator.tasks.{name}:PRESENTATION") for name in tasks]
    parts: list[Presentation] = [*own, *shared]
    quantities = {each.key: each for part in (*shared[::-1], *own) for each in part.quantities}
    return replace(
        shared[0] if shared else Presentation(),
        quantities=[*quantities.values(), *ENERGY],
        topics=[topic for part in parts for topic in part.topics],
        theories={key: name for part in parts for key, name in part.theories.items()},
        phases=lambda summary: [phase for part in parts for phase in part.phases(summary)],
    )
