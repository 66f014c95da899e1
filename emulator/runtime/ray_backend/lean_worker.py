"""Imported by each worker of a local Ray, before its first call."""

from ray.util import serialization_addons

# Only plain values pass through Ray here. To be able to pickle their classes, it would import
# pydantic, Starlette and Arrow wherever they are installed: a fifth of an actor's start.
serialization_addons.apply = lambda _: None
