"""Contacts and Floating Gossip."""

from emulator.report.topics import Quantities, Topics

QUANTITIES: Quantities = {}
TOPICS: Topics = {}
