"""How much Floating Gossip a scenario sustains."""

from dataclasses import replace

from emulator.coordinator.studies.base import Sections
from emulator.coordinator.studies.contacts.choice import plan_contact_study
from emulator.coordinator.studies.contacts.floating import FloatingStudy
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.schema import Scenario
from emulator.theory.floating.corrected import corrected_queues
from emulator.theory.floating.limits import highest_observation_rate, learning_capacity, most_models
from emulator.theory.floating.published import predict_published, published_queues


def advise_floating(scenario: Scenario) -> Sections:
    """The mean fields are quick enough to search with. The trace predictor rates their choice."""
    assert isinstance(scenario.network, ContactNetwork)
    study = plan_contact_study(scenario, scenario.network)
    assert isinstance(study, FloatingStudy)
    given = study.parameters, study.encounters
    sections: Sections = {
        name: {
            "most_models": most_models(*given, queues),
            "highest_observation_rate": highest_observation_rate(*given, queues),
        }
        for name, queues in (("limits", corrected_queues), ("published_limits", published_queues))
    }
    best = learning_capacity(*given)
    chosen = replace(study.parameters, models=best.models, model_size=best.model_size)
    stored = study.predict_for(chosen).trace.contents.stored
    sections["learning_capacity"] = {
        "predicted_s": stored / (best.models * chosen.observation_rate),
        "corrected_s": best.seconds,
        "published_s": learning_capacity(*given, predict_published).seconds,
        "models": best.models,
        "model_bits": best.model_size,
    }
    return sections
