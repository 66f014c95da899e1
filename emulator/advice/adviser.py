"""The `advice` section of a summary."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from emulator.advice import deadline as deadlines
from emulator.advice.airtime import Cost, Layout, other_ranges, subsets
from emulator.advice.deadline import MOST_NEW_LINKS, Deadline
from emulator.advice.improved import refuse_existing, write_scenario
from emulator.advice.protocols import Option, assess, protocol_name, rank_protocols
from emulator.errors import InputError
from emulator.methods.averaging import AveragingSpec, too_large_to_draw
from emulator.methods.block_models import block_links
from emulator.methods.pairwise import PairwiseSpec
from emulator.methods.push_sum import PushSumSpec
from emulator.networks.graph import Graph
from emulator.planning.plan import forecast, plan
from emulator.results.summary import Values, plain, summarize
from emulator.scenario.networks import BlockModel
from emulator.scenario.protocol import ProtocolSpec, method_class
from emulator.scenario.schema import Scenario
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.new_links import best_new_links

_SHOWN_LINKS = 5
_QUICK_EDGES = 300_000
"""Above this, links are looked for only on request: each costs an eigensolve."""


@dataclass(frozen=True)
class Change:
    """One way to a faster scenario."""

    spec: ProtocolSpec
    p_out: float | None = None
    graph: Graph | None = None
    """With other links."""
    keys: Values = field(default_factory=dict)
    """What else those links change in the scenario."""


def advise(
    scenario: Scenario,
    deadline: Deadline | None,
    links: int | None,
    path: Path | None,
    least: Cost = "time",
) -> dict[str, Any]:
    """A method with an `advise` of its own gives all the advice."""
    if least not in ("time", "energy"):
        raise InputError(f"least: is time or energy, not {least}")
    if least == "energy" and (deadline or links or not path):
        raise InputError(
            "least: chooses the scenario to write, so add --write FILE, and ask for neither a"
            " deadline nor links"
        )
    if hasattr(method_class(kind := scenario.protocol.kind), "advise"):
        if (deadline, links, path) != (None, None, None):
            raise InputError(f"advice on {kind} takes no deadline, links or file to write")
        method: Any = plan(scenario.model_copy(update={"faults": []})).method
        notes = ["The advice leaves the faults out."] * bool(scenario.faults)
        sections = {"protocol": {"kind": kind}} | method.advise()
        return dict(summarize(method.task.name, scenario.seed, notes, sections))
    if links is not None and not 0 <= links <= MOST_NEW_LINKS:
        raise InputError(f"links: ask for 0 to {MOST_NEW_LINKS}, not {links:,}")
    if path and links and deadline:
        raise InputError("the scenario is written for a deadline or for new links; ask for one")
    if path:
        refuse_existing(path)
    adviser = _Adviser(scenario)
    if (deadline or path) and not adviser.averages:
        raise InputError(
            f"protocol.kind: {scenario.protocol.kind} gets advice on its network alone; a deadline"
            " and an improved scenario need consensus or push-sum"
        )
    summary = adviser.summary
    advice = {
        "regime": summary.get("ensemble", {}).get("regime"),
        "limited_by": summary["predicted"].get("limited_by"),
        "protocols": [
            option.describe() | {"current": option.spec is adviser.spec}
            for option in adviser.ranking
        ],
    }
    advice["links"], linked = adviser.new_links(links)
    for name, layouts in adviser.layouts.items():
        advice[name] = [layout.describe() for layout in layouts]
    change = Change(adviser.fastest.spec, graph=linked if links else None) if path else None
    if path and not (links or deadline):
        change = adviser.cheapest(least)
    if deadline:
        advice["deadline"], change = adviser.meet(deadline)
    if path:
        advice["written"] = change and adviser.write(change, path)
    notes = summary.pop("notes") + adviser.notes
    return summary | {"advice": plain(advice), "notes": notes}


class _Adviser:
    def __init__(self, given: Scenario) -> None:
        self.given, self.notes, own = given, [], given.protocol
        self.averages = isinstance(own, AveragingSpec | PairwiseSpec) and not (
            given.data or given.model
        )
        if given.faults:
            self.notes.append("The advice leaves the faults out.")
        self.spec = own.model_copy(
            update={"rounds": None, "max_rounds": None} if self.averages else {}
        )
        self.scenario = given.model_copy(update={"protocol": self.spec, "faults": []})
        self.graph = None
        if not too_large_to_draw(self.scenario):
            topology = method_class(own.kind).topology(given)
            if method_class(own.kind).overlay(topology) is not topology:
                raise InputError(f"protocol.kind: {own.kind} lays its own links, so none can help")
            if not topology.plain:
                other = "; for training, ask for a --target" * bool(given.data or given.model)
                raise InputError(
                    f"network.kind: advice needs fixed edges that run both ways{other}"
                )
            self.graph = topology.graph
        # All nodes within the radio's range of each other are linked already.
        self.most_links = 0 if hasattr(given.network, "range") else MOST_NEW_LINKS

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = dict(forecast(self.scenario))
        summary["predicted"].pop("value", None)
        if not isinstance(self.spec, AveragingSpec):  # Communities slow it as they slow the others.
            averaging = {"protocol": PushSumSpec(), "data": None, "model": None, "evaluate": None}
            others: dict[str, Any] = dict(forecast(self.scenario.model_copy(update=averaging)))
            summary |= {key: others[key] for key in ("fit", "ensemble") if key in others}
            if "ensemble" in summary:
                summary["ensemble"] |= dict.fromkeys(("rounds", "time_s", "plateau_rounds"))
        return summary

    @cached_property
    def ranking(self) -> list[Option]:
        return rank_protocols(self.scenario, self.spec, self.graph) if self.averages else []

    @cached_property
    def fastest(self) -> Option:
        """Among those that lead to the same value, and that no fault can make diverge."""
        own = next((each for each in self.ranking if each.spec is self.spec), None)
        if own is None or self.given.faults:
            return own or assess(self.scenario, self.spec, self.graph)
        return next(option for option in self.ranking if option.limit == own.limit)

    @cached_property
    def layouts(self) -> dict[str, list[Layout]]:
        """On a shared medium: other links between the same nodes."""
        if not (self.averages and self.graph and "medium" in self.summary):
            return {}
        if self.summary["medium"]["kind"] != "slotted" and "energy" in self.summary:
            self.notes.append("On a schedule, idle radios sleep; try links.medium: slotted.")
        if hasattr(self.given.network, "range"):
            self.notes.append("A longer range is taken to need no more power.")
        given = self.scenario, self.graph
        return {"ranges": other_ranges(*given), "subsets": subsets(*given)}

    def cheapest(self, cost: Cost) -> Change:
        """The best pair of a protocol and links."""
        if cost == "energy" and self.fastest.energy_j is None:
            raise InputError("least: no energy is predicted here; set energy, or a radio's preset")
        if not self.graph:
            return Change(self.fastest.spec)
        allowed = [each for each in self.ranking if each.limit == self.fastest.limit]
        allowed = [self.fastest] if self.given.faults else allowed
        choices = [Layout(self.graph, {}, option) for option in allowed]
        for layouts in filter(None, self.layouts.values()):
            # Another protocol may do best at an end, as Metropolis weights on a complete graph.
            best = min(layouts, key=lambda layout: layout.cost(cost))
            for layout, option in product(dict.fromkeys([best, layouts[0], layouts[-1]]), allowed):
                there = assess(self.scenario.changed(layout.changes), option.spec, layout.graph)
                choices.append(replace(layout, option=there))
        chosen = min(choices, key=lambda layout: layout.cost(cost))
        graph = None if chosen.graph is self.graph else chosen.graph
        return Change(chosen.option.spec, graph=graph, keys=chosen.changes)

    def new_links(self, count: int | None) -> tuple[dict[str, Any] | None, Graph | None]:
        if self.graph is None and count:
            raise InputError("links: this block model is too large to draw; ask for a deadline")
        if not self.most_links:
            self.notes.append(
                "No link is suggested, as all nodes within network.range of each other have one."
            )
            return None, None
        if self.graph is None or count == 0 or (not count and self.graph.edges > _QUICK_EDGES):
            return None, None
        found = best_new_links(self.graph, count or _SHOWN_LINKS)
        if not found.pairs:
            return None, None
        after, names = assess(self.scenario, self.spec, found.graph), self.graph.names
        if not count and self.layouts and after.time_s >= self.summary["predicted"]["time_s"]:
            self.notes.append(
                "No link is suggested, as the best would cost more air than it saves."
            )
            return None, None
        return {
            "pairs": [[names[first], names[second]] for first, second in found.pairs],
            "lambda2": found.lambda2,
            "rounds": round(after.rounds) or None,
            "time_s": after.time_s or None,
        }, found.graph

    def meet(self, deadline: Deadline) -> tuple[dict[str, Any], Change | None]:
        """With the scenario's protocol, and with the fastest. The first that can is the change."""
        if not isinstance(self.spec, AveragingSpec):
            raise InputError("deadline: needs protocol.kind: consensus or push-sum")
        if deadline.unit == "s" and self.summary["predicted"]["time_s"] is None:
            raise InputError(
                "deadline: nothing in this scenario takes time; set links.latency, links.bandwidth"
                " or compute, or give the deadline in rounds"
            )
        answer, change = self._meet_with(self.spec, deadline)
        answer = {"amount": deadline.amount, "unit": deadline.unit} | answer
        if (faster := self.fastest.spec) is not self.spec and isinstance(faster, AveragingSpec):
            answer["faster"], other = self._meet_with(faster, deadline)
            change = change or other
        return answer, change

    def _meet_with(
        self, spec: AveragingSpec, deadline: Deadline
    ) -> tuple[dict[str, Any], Change | None]:
        network, dimension = self.scenario.network, self.summary["protocol"]["dimension"]
        if isinstance(network, BlockModel) and network.p_in and network.p_out:
            blocks = Blocks.of(network.sizes, network.probabilities)
            workload = spec.workload(dimension, block_links(self.scenario, blocks.nodes))
            answer = deadlines.by_p_out(blocks, workload, deadline)
            change = Change(spec, p_out=None if answer["met"] else answer["p_out"])
        elif self.graph is None:
            raise InputError("deadline: at this size it needs a block model with p_in and p_out")
        else:
            scenario = self.scenario.model_copy(update={"protocol": spec})
            answer, graph = deadlines.by_new_links(scenario, self.graph, deadline, self.most_links)
            change = Change(spec, graph=None if answer["met"] else graph)
        return {"protocol": protocol_name(spec)} | answer, change if answer["feasible"] else None

    def write(self, change: Change, path: Path) -> dict[str, Any]:
        given, changes = self.given, []
        if change.spec is not self.spec:
            kept = given.protocol.model_dump(include={"rounds", "max_rounds"})
            given = given.model_copy(update={"protocol": change.spec.model_copy(update=kept)})
            changes.append(f"protocol {protocol_name(change.spec)}")
        if change.p_out:
            network = given.network.model_copy(update={"p_out": change.p_out})
            given = given.model_copy(update={"network": network})
            changes.append(f"p_out {change.p_out:g}")
        graph, keys = change.graph, dict(change.keys)
        if graph and self.graph:
            more = graph.edges - self.graph.edges
            changes.append(f"new links: {more}" if more > 0 else f"links removed: {-more}")
            if getattr(change.spec, "weights", None) == "neighbour":
                self.notes.append(
                    "Other links weight the mean by other degrees, so the written scenario agrees"
                    " on another value. With protocol.weights: metropolis it stays the same."
                )
        if graph and (reach := keys.get("network.range")):
            changes[-1] = f"range {reach}"
            # The key alone could lead to another draw of the positions, or to further nodes.
            graph = None if graph.draws == 1 and graph.source_rows is None else graph
        given = given.changed(keys) if keys else given
        from_python = self.graph if given.network.kind == "graph" else None
        write_scenario(path, given, graph or from_python, changes or ["no change"], {})
        return {"path": str(path), "changes": changes}
