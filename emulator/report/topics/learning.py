"""Data, models and baselines."""

from collections.abc import Iterator

from emulator.report.topics import Quantities, Summary, Topics
from emulator.report.wording import counted, duration, number, whole


def _score(value: float) -> str:
    return f"{value:.3f}"


QUANTITIES: Quantities = {
    "learning_rounds": ("learning rounds", whole),
    "learning_time_s": ("learning time", duration),
    "settling_rounds": ("settling rounds", whole),
    "conditional_settling_rounds": ("  given the measured disagreement", whole),
    "settling_time_s": ("settling time", duration),
    "conditional_settling_time_s": ("  given the measured disagreement", duration),
    "objective": ("objective", number),
    "accuracy": ("accuracy", _score),
    "balanced_accuracy": ("balanced accuracy", _score),
}


def _data(data: Summary) -> Iterator[str]:
    yield data["source"]
    yield f"{data['train_rows']:,} training and {counted(data['test_rows'], 'test row')}"
    yield counted(data["features"], "sparse feature" if data["sparse"] else "feature")
    if (positive := data["positive"]) is None:
        yield counted(len(data["classes"]), "class", "classes")
    else:
        yield f"{data['classes'][positive]:,} positives ({positive})"
    least, most = data["rows_per_node"]["least"], data["rows_per_node"]["most"]
    yield f"{f'{least:,} to ' if least < most else ''}{counted(most, 'row')} a node"
    if data["partition"] == "shuffled":
        yield "shuffled"
    else:
        yield f"{data['partition']} partition with label skew {data['node_skew']:.2f}"


def _model(model: Summary) -> Iterator[str]:
    yield model["name"]
    yield counted(model["weights"], "weight")


def _baselines(baselines: Summary) -> Iterator[str]:
    for name, scores in baselines.items():
        balanced = f"balanced {_score(scores['balanced_accuracy'])}"
        objective = f", objective {number(scores['objective'])}" if "objective" in scores else ""
        yield f"{name} {_score(scores['accuracy'])} ({balanced}{objective})"


TOPICS: Topics = {
    "data": ("Data", _data),
    "model": ("Model", _model),
    "baselines": ("Baselines", _baselines),
}
