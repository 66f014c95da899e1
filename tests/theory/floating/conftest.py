import csv
from pathlib import Path

import pytest

from emulator.scenario.contacts import MobilityNetwork
from emulator.scenario.floating import FloatingGossip

REFERENCE = Path(__file__).parents[3] / "experiments" / "reference" / "floating-gossip.csv"


class Reference:
    """One source's reference values at one point, and that point's scenario."""

    def __init__(self, source, point):
        with REFERENCE.open() as file:
            rows = list(csv.DictReader(file))
        own = [row for row in rows if (row["source"], row["point"]) == (source, point)]
        self.rows = {row["metric"]: row for row in own}
        sections = {"network": {}, "protocol": {}}
        for setting in own[0]["settings"].split():
            key, value = setting.split("=")
            section, key = key.split(".")
            sections[section][key] = int(value) if value.isdigit() else value
        self.network = MobilityNetwork(**sections["network"])
        self.protocol = FloatingGossip(**sections["protocol"])

    def check(self, prediction, metrics=None, tolerance=None):
        found = prediction.summary()
        found |= {f"spread_{age}s": prediction.spread_at(age) for age in (60, 180, 300)}
        for metric in metrics or self.rows:
            row = self.rows[metric]
            expected = pytest.approx(float(row["value"]), rel=tolerance or float(row["tolerance"]))
            assert found[metric] == expected, metric


@pytest.fixture
def reference():
    return Reference
