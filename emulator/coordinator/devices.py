"""A run on a testbed: which device holds which nodes, and what it must have."""

import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from emulator.arrays import Array, Ints
from emulator.errors import InputError, RunError
from emulator.learning.shard import ARRAY_NAMES
from emulator.planning.plan import Plan
from emulator.results.summary import Values
from emulator.runtime.fleet import Fleet, Hosts
from emulator.runtime.generated.gossip_pb2 import Identity
from emulator.runtime.job import Job
from emulator.runtime.placement import place_on_devices
from emulator.testbed.agents import ask_identities, find_agents, identify
from emulator.testbed.inventory import Inventory, load_inventory


def plan_devices(plan: Plan) -> tuple[Hosts, list[int]]:
    """The run's agents, and the nodes that learn from their device's file. None is contacted."""
    inventory, placement = _place(plan)
    hosts = find_agents(inventory, list(placement))
    if not plan.scenario.runtime.device_data:
        return hosts, []
    owners = [name for name in placement if inventory.devices[name].data]
    reading = _reading(plan, owners, len(placement))
    hosts = replace(hosts, own_data={hosts.labels.index(name): reading for name in owners})
    return hosts, [int(placement[name][0]) for name in owners]


@contextmanager
def on_devices(plan: Plan, job: Job) -> Iterator[tuple[Job, Fleet]]:
    """The job as the devices get it, and their agents, all found fit for it."""
    hosts, owners = plan_devices(plan)
    with Fleet(hosts) as fleet:
        identities = identify(fleet, job.modules)
        for host in hosts.own_data:
            if not identities[host].has_data:
                raise RunError(
                    f"{hosts.describe(host)} was installed without its data file;"
                    " run `gossip-emu testbed install`"
                )
        yield _without_shards(job, owners), fleet


def await_devices(plan: Plan, deadline: float) -> dict[str, Ints]:
    """Wait until all of the run's devices answer. Returns those that do not, with their nodes."""
    while True:
        answers = _identities(plan)
        missing = {name: ids for name, ids in _place(plan)[1].items() if name not in answers}
        if not missing or time.monotonic() > deadline:
            return missing
        time.sleep(0.5)


def vitals(plan: Plan) -> dict[str, Values]:
    """How each device that still answers has fared in the run."""
    return {name: json.loads(each.vitals or "{}") for name, each in _identities(plan).items()}


def _place(plan: Plan) -> tuple[Inventory, dict[str, Ints]]:
    runtime = plan.scenario.runtime
    assert runtime.inventory
    inventory = load_inventory(runtime.inventory)
    return inventory, place_on_devices(plan.graph, inventory.without(runtime.exclude))


def _identities(plan: Plan) -> dict[str, Identity]:
    """The identities of the devices that answer. One that is down may have no address."""
    inventory, placement = _place(plan)

    def identity(name: str) -> Identity | None:
        with suppress(RunError), Fleet(find_agents(inventory, [name])) as fleet:
            [answer] = ask_identities(fleet)
            return None if answer.failure else answer.identity
        return None

    with ThreadPoolExecutor(64) as threads:
        answers = zip(placement, threads.map(identity, placement), strict=True)
        return {name: answer for name, answer in answers if answer}


def _reading(plan: Plan, owners: Sequence[str], devices: int) -> str:
    """The options, as JSON, with which devices read their files to match the scenario's data."""
    data, read = plan.scenario.data, plan.task.data and plan.task.data.describe()
    if not (data and read):
        raise InputError("runtime.device_data: add `data`, which gives the classes and test rows")
    if not owners:
        raise InputError("runtime.device_data: no device of this run has `data` in the inventory")
    if devices != plan.graph.nodes:
        raise InputError(
            f"runtime.device_data: needs a device for each node, not {devices} for"
            f" {plan.graph.nodes:,}; use a smaller network"
        )
    if data.scale != "none" or data.pca or data.ignore or data.categorical:
        raise InputError(
            "runtime.device_data: devices use their features as they are; set data.scale: none,"
            " and leave out data.pca, data.ignore and data.categorical"
        )
    plan.setup.notes.append(
        f"{', '.join(owners)} learnt from files that stayed on the devices. Row counts, the"
        " objective, the baselines and the prediction are those of the scenario's own data."
    )
    options = {"label": data.label, "positive": data.positive, "class_names": list(read["classes"])}
    return json.dumps(options | {"width": read["features"]})


def _without_shards(job: Job, nodes: Sequence[int]) -> Job:
    def data(ids: Any) -> dict[str, Array]:
        unsent = ARRAY_NAMES if np.isin(ids, nodes).all() else ()
        return {name: array for name, array in job.data(ids).items() if name not in unsent}

    return replace(job, data=data)
