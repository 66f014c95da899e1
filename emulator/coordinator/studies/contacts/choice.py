"""Which study a scenario on contacts asks for. Each is imported only when it is chosen."""

from emulator.coordinator.studies.base import Study
from emulator.coordinator.studies.contacts.base import ContactStudy, rounds_refused
from emulator.scenario.averaging import Pairwise
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.custom import Custom
from emulator.scenario.floating import FloatingGossip
from emulator.scenario.learning import ModelAveraging
from emulator.scenario.schema import Scenario


def plan_contact_study(scenario: Scenario, network: ContactNetwork) -> Study:
    study = _choose(scenario, network)
    study.settle_speed()
    return study


def _choose(scenario: Scenario, network: ContactNetwork) -> ContactStudy:
    match scenario.protocol:
        case FloatingGossip() as spec if scenario.data or scenario.model:
            from emulator.coordinator.studies.contacts.learning import FloatingLearningStudy

            return FloatingLearningStudy(scenario, network, spec)
        case FloatingGossip() as spec:
            from emulator.coordinator.studies.contacts.floating import FloatingStudy

            return FloatingStudy(scenario, network, spec)
        case ModelAveraging() as spec:
            from emulator.coordinator.studies.contacts.learning import ContactAveragingStudy

            return ContactAveragingStudy(scenario, network, spec)
        case Pairwise() as spec:
            from emulator.coordinator.studies.contacts.agreement import ContactPairwiseStudy

            return ContactPairwiseStudy(scenario, network, spec)
        case Custom() as spec:
            from emulator.coordinator.studies.contacts.agreement import ContactCustomStudy

            return ContactCustomStudy(scenario, network, spec)
    raise rounds_refused(scenario.protocol.kind)
