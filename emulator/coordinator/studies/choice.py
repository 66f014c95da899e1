"""Which study a scenario asks for. Each is imported only when it is chosen."""

from emulator.coordinator.studies.base import Study
from emulator.errors import InputError
from emulator.networks.build import build_graph
from emulator.scenario.averaging import Consensus, Pairwise, PushSum
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.custom import Custom
from emulator.scenario.floating import FloatingGossip
from emulator.scenario.schema import Scenario


def plan_study(scenario: Scenario) -> Study:
    study = _without_faults(scenario)
    if not scenario.faults:
        return study
    from emulator.coordinator.studies.faults import StudyWithFaults

    return StudyWithFaults(study)


def _without_faults(scenario: Scenario) -> Study:
    network, protocol = scenario.network, scenario.protocol
    if isinstance(network, ContactNetwork):
        from emulator.coordinator.studies.contacts.choice import plan_contact_study

        return plan_contact_study(scenario, network)
    if isinstance(protocol, FloatingGossip):
        raise InputError(
            "network.kind: floating-gossip needs nodes that meet; use mobility, movement or trace"
        )
    graph = build_graph(network, scenario.seed)
    if isinstance(protocol, Consensus | PushSum):
        from emulator.coordinator.studies.averaging import AveragingStudy

        return AveragingStudy(scenario, graph, protocol)
    if isinstance(protocol, Pairwise):
        from emulator.coordinator.studies.pairwise import PairwiseStudy

        return PairwiseStudy(scenario, graph, protocol)
    if isinstance(protocol, Custom):
        from emulator.coordinator.studies.custom import CustomStudy

        return CustomStudy(scenario, graph, protocol)
    from emulator.coordinator.studies.learning.choice import plan_learning_study

    return plan_learning_study(scenario, graph, protocol)
