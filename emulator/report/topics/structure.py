"""What the community structure alone says."""

from emulator.report.topics import Topics

TOPICS: Topics = {}
