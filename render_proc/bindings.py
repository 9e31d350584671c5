"""A game's controls with the player's own keys in place of the game's."""

from collections.abc import Mapping
from itertools import zip_longest

from protocol.controls import PAD_BUTTONS, Control
from protocol.messages import Manifest

Bindings = Mapping[str, Control]  # by label
LONGEST_SPELLING = 30


def bound(manifest: Manifest, bindings: Bindings) -> list[Control]:
    pairs = zip_longest(manifest.controls, manifest.offer.labels)
    return [bindings.get(label, control) if label else control for control, label in pairs]


def rebound(manifest: Manifest, bindings: Bindings, label: str, name: str) -> dict[str, Control]:
    """It replaces the keys of its own kind of device. A control that had it gets one of those in exchange."""
    now = {
        each: control
        for each, control in zip(manifest.offer.labels, bound(manifest, bindings), strict=False)
        if each
    }
    replaced = [old for old in now[label] if (old in PAD_BUTTONS) == (name in PAD_BUTTONS)]
    spare = tuple(old for old in replaced if old != name)[:1]
    changed = {
        other: tuple(dict.fromkeys((*spare, *(old for old in control if old != name))))
        for other, control in now.items()
        if name in control
    }
    return {**bindings, **changed, label: (name, *(old for old in now[label] if old not in replaced))}


def spelt(control: Control) -> str:
    names = sorted(control, key=lambda name: name in PAD_BUTTONS)
    text = (
        ", ".join(name.replace("left_stick", "stick").replace("_", " ").capitalize() for name in names)
        or "None"
    )
    return text if len(text) <= LONGEST_SPELLING else text[: LONGEST_SPELLING - 3] + "..."
