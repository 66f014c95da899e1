"""Which study a scenario on contacts asks for. Each is imported only when it is chosen."""

from emulator.coordinator.studies.base import Study
from emulator.errors import InputError
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.floating import FloatingGossip
from emulator.scenario.schema import Scenario


def plan_contact_study(scenario: Scenario, network: ContactNetwork) -> Study:
    protocol = scenario.protocol
    if isinstance(protocol, FloatingGossip):
        from emulator.coordinator.studies.contacts.floating import FloatingStudy

        return FloatingStudy(scenario, network, protocol)
    raise InputError(
        f"protocol.kind: {protocol.kind} works in rounds, and needs links that stay; over contacts,"
        " use pairwise, model-averaging, floating-gossip or an EventProtocol of your own"
    )
