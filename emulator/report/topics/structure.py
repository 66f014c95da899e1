"""What the community structure alone says."""

from collections.abc import Iterator

from emulator.report.topics import Summary, Topics
from emulator.report.wording import counted, duration, number, share

_REGIMES = {
    "bottleneck": "the links between communities are the bottleneck",
    "plateau": "communities are no bottleneck",
}


def _fit(fit: Summary) -> Iterator[str]:
    source = "detected" if fit["detected"] else "labelled"
    yield counted(len(fit["sizes"]), f"{source} community", f"{source} communities")
    yield f"modularity {fit['modularity']:.2f}"
    yield f"explaining {share(fit['explained'])} of the edges' entropy"
    if ratio := fit["lambda2_ratio"]:
        yield f"its lambda2 is {number(ratio, 3)} times the graph's"
    yield (
        "a good fit" if fit["convincing"] else "a poor fit: trust the figures for the graph itself"
    )


def _expectations(ensemble: Summary) -> Iterator[str]:
    yield f"lambda2 {number(ensemble['lambda2'])}"
    if ensemble["rounds"] is not None:
        yield f"typically {counted(ensemble['rounds'], 'round')}"
    if ensemble["time_s"]:
        yield duration(ensemble["time_s"])
    if ensemble["regime"]:
        yield _REGIMES[ensemble["regime"]]
    if ensemble["critical_delta"] is not None:
        delta, critical = number(ensemble["delta"]), number(ensemble["critical_delta"])
        yield f"p_in - p_out {delta} (critical {critical})"
    if ensemble["method"] == "paper":
        yield "in the paper's form"


def _ensemble(ensemble: Summary) -> Iterator[str]:
    figures, warnings = ", ".join(_expectations(ensemble)), " ".join(ensemble["warnings"])
    yield f"{figures}. {warnings}" if warnings else figures


TOPICS: Topics = {"fit": ("Block fit", _fit), "ensemble": ("Ensemble", _ensemble)}
