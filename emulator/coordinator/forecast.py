"""What can be said of a scenario without running it."""

from dataclasses import replace
from typing import Any

import numpy as np

from emulator.coordinator.studies import structure
from emulator.coordinator.studies.agreement import refuse_idle_limit
from emulator.coordinator.studies.averaging import AveragingStudy
from emulator.coordinator.studies.base import describe_links, refuse_idle_loss
from emulator.coordinator.studies.choice import plan_study
from emulator.coordinator.summary import FORMAT, plain, summarize
from emulator.errors import InputError
from emulator.scenario.averaging import Consensus, PushSum
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import Scenario
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.seconds import BlockLinks

MOST_DRAWN_NODES, MOST_DRAWN_EDGES = 250_000, 5_000_000


def forecast(scenario: Scenario) -> dict[str, Any]:
    if undrawn := too_large_to_draw(scenario):
        return _from_ensemble(scenario, *undrawn)
    study = plan_study(scenario)
    if isinstance(study, AveragingStudy):
        return summarize(study, study.predict(thorough=True))
    return summarize(study, study.predict())


def too_large_to_draw(scenario: Scenario) -> tuple[Blocks, structure.Workload] | None:
    """A block model that would take long to draw, if the ensemble can answer in its place."""
    network, spec = scenario.network, scenario.protocol
    if (
        scenario.faults
        or not isinstance(network, BlockModel)
        or not isinstance(spec, Consensus | PushSum)
    ):
        return None
    blocks = Blocks.of(network.sizes, network.probabilities)
    large = blocks.nodes > MOST_DRAWN_NODES or blocks.edges > MOST_DRAWN_EDGES
    workload = structure.Workload.of(scenario, spec, spec.dimension or 1)
    random_start = isinstance(spec.initial, str) and spec.initial in ("uniform", "normal")
    return (blocks, workload) if large and random_start and workload.links else None


def _from_ensemble(
    scenario: Scenario, blocks: Blocks, workload: structure.Workload
) -> dict[str, Any]:
    spec, links = workload.spec, workload.links
    assert links is not None
    linked = blocks.links > 0
    table = links.table(blocks.within[linked] == 0, 1)
    if (table.jitter > table.latency).any():
        raise InputError("links.jitter: is more than the latency; lower it or raise the latency")
    if workload.resends:
        refuse_idle_loss(table)
    refuse_idle_limit(spec)
    notes = _notes(blocks)
    lazy = workload.decide_laziness(blocks, notes)
    ensemble = structure.ensemble_section(blocks, workload.expect(blocks), workload)
    rounds = ensemble["rounds"] if spec.rounds is None else spec.rounds
    slowed = spec.rounds is None and structure.communities_limit(ensemble, workload.timed)
    summary: dict[str, Any] = plain(
        {
            "format": FORMAT,
            "seed": scenario.seed,
            "network": {
                "nodes": blocks.nodes,
                "edges": round(blocks.edges),
                "communities": dict(enumerate(blocks.sizes.astype(int))),
                "draws": 0,
            },
            "links": describe_links(table, blocks.links[linked]),
            "protocol": {
                "kind": spec.kind,
                "dimension": workload.dimension,
                "epsilon": spec.epsilon,
            }
            | workload.describe(lazy),
            "predicted": {
                "rounds": rounds and round(rounds),
                "time_s": workload.seconds(blocks, rounds),
                "lambda2": ensemble["lambda2"],
                "limited_by": "communities" if slowed else _main_delay(blocks, workload, links),
            },
            "ensemble": ensemble,
            "notes": notes,
        }
    )
    return summary


def _notes(blocks: Blocks) -> list[str]:
    notes = ["No graph was drawn at this size: the figures are those of the block model alone."]
    if (lone := float(blocks.sizes @ np.exp(-blocks.degrees))) > 1:
        notes.append(
            f"About {lone:,.0f} of these nodes would have no edge. The figures are for the others."
        )
    return notes


def _main_delay(blocks: Blocks, workload: structure.Workload, links: BlockLinks) -> str | None:
    """The cause whose removal would shorten a round most."""
    if not workload.timed:
        return None
    without = {
        "latency": links.everywhere(latency=0, jitter=0),
        "bandwidth": replace(links.everywhere(bandwidth=np.inf), uplink=np.inf),
        "compute": replace(links, compute=0),
    }
    return min(
        without, key=lambda cause: replace(workload, links=without[cause]).seconds(blocks, 100) or 0
    )
