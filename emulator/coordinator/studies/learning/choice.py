"""Which study of learning on a fixed network a scenario asks for."""

from emulator.coordinator.studies.learning.base import LearningStudy
from emulator.coordinator.studies.learning.gadget import GadgetStudy
from emulator.coordinator.studies.learning.holdings import Holdings
from emulator.coordinator.studies.learning.model_averaging import ModelAveragingStudy
from emulator.networks.graph import Graph
from emulator.scenario.learning import Gadget, ModelAveraging
from emulator.scenario.schema import Scenario


def plan_learning_study(
    scenario: Scenario, graph: Graph, spec: Gadget | ModelAveraging
) -> LearningStudy:
    holdings = Holdings(scenario, graph)
    if isinstance(spec, Gadget):
        return GadgetStudy(scenario, graph, spec, holdings)
    return ModelAveragingStudy(scenario, graph, spec, holdings)
