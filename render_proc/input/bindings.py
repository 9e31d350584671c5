"""Applies the player's key bindings to a game's controls, and describes them for the screen.

A control is the tuple of keys and buttons that trigger one action, and its label is the action's name.
"""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from protocol.ipc.messages.manifest import Manifest
from protocol.values.controls import CLUSTERS, PAD_BUTTONS, WAYS, Control
from render_proc.input.keyboard.layouts import KeyLayout, key_that_types, label_of

Bindings = Mapping[str, Control]  # by label
LONGEST_SPELLING = 30


def bound_controls(manifest: Manifest, bindings: Bindings) -> list[Control]:
    """Return the game's controls, with the player's bindings in place of the defaults."""
    pairs = zip_longest(manifest.controls, manifest.offer.labels)
    return [bindings.get(label, control) if label else control for control, label in pairs]


def rebind(manifest: Manifest, bindings: Bindings, label: str, name: str) -> dict[str, Control]:
    """Return the bindings with the key or button `name` bound to the action `label`.

    It replaces the action's other keys on the same kind of device (a gamepad, or keyboard and mouse).
    Another action that had `name` gets one of the replaced keys in exchange.
    """
    pairs = zip(manifest.offer.labels, bound_controls(manifest, bindings), strict=False)
    current = {each: control for each, control in pairs if each}
    replaced = [old for old in current[label] if (old in PAD_BUTTONS) == (name in PAD_BUTTONS)]
    spare = [old for old in replaced if old != name][:1]
    changed = dict(bindings)
    for other, control in current.items():
        if name in control:
            remaining = [old for old in control if old != name]
            changed[other] = tuple(dict.fromkeys(spare + remaining))
    kept = [old for old in current[label] if old not in replaced]
    changed[label] = (name, *kept)
    return changed


def by_position(
    manifest: Manifest, by_character: Bindings, layouts: Sequence[KeyLayout]
) -> dict[str, Control]:
    """Convert the bindings of version 1 of the settings, which name a key by the character that it types.

    Each stays on the key that the player chose. If that key is now the default of another control, the
    other control also stays on the keys that it had, so that no key comes to do two things.
    """

    def converted(control: Control) -> Control:
        return tuple(dict.fromkeys(key_that_types(name, layouts) for name in control))

    defaults = dict(zip(manifest.offer.labels, manifest.controls, strict=False))
    bindings: dict[str, Control] = {}
    waiting = dict(by_character)
    while waiting:
        bindings |= {label: converted(control) for label, control in waiting.items()}
        taken = {name for control in waiting.values() for name in converted(control) if name not in control}
        waiting = {
            label: control
            for label, control in defaults.items()
            if label and label not in bindings and not taken.isdisjoint(control)
        }
    return bindings


def describe_control(control: Control, layout: KeyLayout) -> str:
    """Return a control's keys and then its gamepad buttons, as one short text for a menu."""
    names = sorted(control, key=lambda name: name in PAD_BUTTONS)
    text = ", ".join(label_of(name, layout) for name in names) or "None"
    return text if len(text) <= LONGEST_SPELLING else text[: LONGEST_SPELLING - 3] + "..."


def captions(
    labels: Sequence[str], controls: Sequence[Control], layout: KeyLayout, *, by_pad: bool
) -> dict[str, str]:
    """Return what a HUD text shows for each input field: its first key on the device that is in use.

    A stick's field shows its four keys, or one name if they form a known cluster such as the arrows.
    An axis shows its two keys.
    """
    first = {
        label: min(control, key=lambda name: (name in PAD_BUTTONS) != by_pad, default="none")
        for label, control in zip(labels, controls, strict=False)
    }
    found = {label: label_of(name, layout) for label, name in first.items()}
    clusters = {names: cluster for cluster, names in CLUSTERS.items()}
    for stick in {label.rpartition(" ")[0] for label in first}:
        directions = [f"{stick} {way}" for way in WAYS]
        if not all(direction in first for direction in directions):
            continue
        names = tuple(first[direction] for direction in directions)
        if len(names[0]) > 1 and names in clusters:  # letters are spelt out, since layouts differ in them
            found[stick] = label_of(clusters[names], layout)
        else:
            found[stick] = " ".join(label_of(name, layout) for name in names)
    for axis in {label.removesuffix(" less") for label in first}:
        if f"{axis} less" in first and f"{axis} more" in first:
            ways = [found[f"{axis} {way}"] for way in ("less", "more") if first[f"{axis} {way}"] != "none"]
            found.setdefault(axis, " ".join(ways) or found[f"{axis} more"])
    return {label.replace(" ", "_"): caption for label, caption in found.items()}
