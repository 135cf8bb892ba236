"""The bird file: who is in the box."""

from rig.settings import Day, Name, Settings


class Bird(Settings):
    name: Name
    hatch: Day | None = None
