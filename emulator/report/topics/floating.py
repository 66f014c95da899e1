"""Contacts and Floating Gossip."""

from collections.abc import Iterator

from emulator.report.topics import Quantities, Summary, Topics
from emulator.report.wording import bits, counted, duration, number, rounded, share


def _per_second(rate: float) -> str:
    return f"{number(rate, 3)}/s"


QUANTITIES: Quantities = {
    "availability": ("availability", number),
    "stored": ("stored observations", number),
    "staleness_s": ("staleness", duration),
    "busy": ("time in exchanges", share),
    "merge_rate": ("merges", _per_second),
    "load": ("processor load", share),
    "merge_delay_s": ("merge delay", duration),
    "train_delay_s": ("training delay", duration),
    "discarded": ("instances discarded", share),
    "cut": ("transfers cut", share),
    "trained": ("trained before leaving", share),
}

HEADLINE = ("availability", "stored", "staleness_s")
_BOTTLENECKS = {
    "merging": "merging",
    "training": "training",
    "stay": "the wait for training, against a node's stay",
}


def _floating(floating: Summary) -> Iterator[str]:
    if floating["variant"] != "standard":
        yield floating["variant"]
    yield f"{counted(floating['models'], 'model')} of {bits(floating['model_bits'])}"
    if floating["subscriptions"] < floating["models"]:
        yield f"{counted(floating['subscriptions'], 'subscription')} a node"
    rate, lifetime = _per_second(floating["observation_rate"]), duration(floating["lifetime_s"])
    yield f"observations at {rate} that live {lifetime}"
    yield f"measured for {duration(floating['duration_s'])} after {duration(floating['warmup_s'])}"


def _zone(zone: Summary) -> Iterator[str]:
    if zone["radius_m"] is None:
        yield "everyone is always inside"
    else:
        yield f"radius {number(zone['radius_m'])} m"
        yield f"{number(zone['nodes'], 3)} nodes inside"
    if zone["stay_s"]:
        yield f"each for {duration(zone['stay_s'])}"
    yield f"a contact every {duration(1 / zone['contact_rate'])}"
    yield f"lasting {duration(zone['contact_s'])}"


def _stability(stability: Summary) -> Iterator[str]:
    yield "stable" if stability["stable"] else "UNSTABLE"
    if stability["index"] is not None:
        yield f"index {number(stability['index'], 2)} of at most 1"
    yield f"mostly from {_BOTTLENECKS[stability['bottleneck']]}"


def _mean_field(prediction: Summary) -> Iterator[str]:
    for key in HEADLINE:
        if prediction[key] is not None:
            name, write = QUANTITIES[key]
            yield f"{name} {write(prediction[key])}"
    if prediction["stability_index"] is None or prediction["stability_index"] >= 1:
        yield "unstable"


def _margins(margins: Summary) -> Iterator[str]:
    for key in HEADLINE:
        if (margin := margins[f"{key}_margin"]) is not None:
            name, write = QUANTITIES[key]
            yield f"{name} ±{write(rounded(margin, 2))}"


def _exchanges(exchanges: Summary) -> Iterator[str]:
    yield f"{exchanges['count']:,} possible ({share(exchanges['share'])} of the contacts)"
    if exchanges["spectral_time_s"]:
        yield f"spectral estimate {duration(exchanges['spectral_time_s'])}"
    if exchanges["lower_bound_s"]:
        yield f"lower bound {duration(exchanges['lower_bound_s'])}"


def _limits(limits: Summary) -> Iterator[str]:
    models, rate = limits["most_models"], limits["highest_observation_rate"]
    if models:
        yield f"at most {counted(models, 'model')} at this observation rate"
    else:
        yield "no number of models at this observation rate"
    if rate is None:
        yield "any observation rate with these models"
    elif rate:
        yield f"observations at up to {_per_second(rate)} with these models"
    else:
        yield "no observation rate with these models"


def _capacity(capacity: Summary) -> Iterator[str]:
    if not capacity["corrected_s"]:
        yield "none, as no choice of models is stable"
        return
    if capacity["predicted_s"] is not None:
        yield f"a node holds {duration(capacity['predicted_s'])} worth of observations"
    yield f"best with {counted(capacity['models'], 'model')} of {bits(capacity['model_bits'])}"
    yield f"corrected mean field {duration(capacity['corrected_s'])}"
    yield f"published {duration(capacity['published_s'])}"


TOPICS: Topics = {
    "floating": ("Floating", _floating),
    "zone": ("Zone", _zone),
    "stability": ("Stability", _stability),
    "published_mean_field": ("Published mean field", _mean_field),
    "corrected_mean_field": ("Corrected mean field", _mean_field),
    "margins": ("95% confidence", _margins),
    "exchanges": ("Exchanges", _exchanges),
    "limits": ("Sustains", _limits),
    "published_limits": ("As published", _limits),
    "learning_capacity": ("Learning capacity", _capacity),
}
