"""Data, models and baselines."""

from emulator.report.topics import Quantities, Topics

QUANTITIES: Quantities = {}
TOPICS: Topics = {}
