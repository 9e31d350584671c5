"""The names of keys and buttons that a game may bind.

A key's name stands for a position: that of the key with this name on a US keyboard.
"""

from string import ascii_lowercase, digits

# Anything that is either down or up, such as "jump" or "move left", as the names that press it.
Control = tuple[str, ...]

FUNCTION_KEYS = tuple(f"f{n}" for n in range(1, 13))
KEYS = (
    *ascii_lowercase,
    *digits,
    *FUNCTION_KEYS,
    *("space", "enter", "tab", "backspace", "shift", "ctrl", "alt", "up", "down", "left", "right"),
    *("comma", "period", "home", "end", "insert", "delete", "pageup", "pagedown", "capslock"),
    *(
        "semicolon",
        "apostrophe",
        "slash",
        "backslash",
        "minus",
        "equal",
        "grave",
        "left_bracket",
        "right_bracket",
    ),
    *("intl_backslash", "intl_ro"),  # beside the left and the right Shift, on keyboards that have them
    *(f"num_{digit}" for digit in digits),
)
MOUSE_BUTTONS = ("mouse_left", "mouse_right", "mouse_middle")
WHEEL = ("wheel_down", "wheel_up")  # each notch is a press
TRIGGERS = ("left_trigger", "right_trigger")
WAYS = ("up", "left", "down", "right")
PAD_STICKS = {stick: tuple(f"{stick}_{way}" for way in WAYS) for stick in ("left_stick", "right_stick")}
TILTS = (*PAD_STICKS["left_stick"], *PAD_STICKS["right_stick"])
PAD_BUTTONS = (
    *TILTS,
    *("left_stick_click", "right_stick_click"),
    *("pad_south", "pad_east", "pad_west", "pad_north", "pad_start", "pad_back"),
    *("pad_up", "pad_down", "pad_left", "pad_right"),
    *("left_shoulder", "right_shoulder", *TRIGGERS),
)
ANALOGUE = (*TILTS, *TRIGGERS)  # these can be partly down
BUTTONS = (*KEYS, *MOUSE_BUTTONS, *WHEEL, *PAD_BUTTONS)

# In the order of WAYS.
CLUSTERS = {
    "wasd": ("w", "a", "s", "d"),
    "ijkl": ("i", "j", "k", "l"),
    "arrows": ("up", "left", "down", "right"),
    "dpad": tuple(f"pad_{way}" for way in WAYS),
    **PAD_STICKS,
}
STICKS = tuple(CLUSTERS)

MAX_PITCH = 1.55  # radians; just short of straight up, where yaw has no meaning

_OTHER_SPELLINGS = {
    " ": "space",
    "return": "enter",
    "control": "ctrl",
    "option": "alt",
    "click": "mouse_left",
    ",": "comma",
    ".": "period",
    ";": "semicolon",
    "'": "apostrophe",
    "/": "slash",
    "\\": "backslash",
    "-": "minus",
    "=": "equal",
    "`": "grave",
    "[": "left_bracket",
    "]": "right_bracket",
    **{f"{side}{name}": name for side in ("l", "r", "left_", "right_") for name in ("shift", "ctrl", "alt")},
}


def button_name(value: object, what: str) -> str:
    """Return the name of a key or a button, or raise an error that says what to write instead."""
    if not isinstance(value, str):
        raise TypeError(f"{what}: expected the name of a key or a button, such as 'space'; got {value!r:.60}")
    if value in BUTTONS:
        return str(value)
    if value.lower() in ("escape", "esc"):
        raise ValueError(f"{what}: Esc is reserved for the menu; choose another key, such as 'backspace'")
    raise ValueError(
        f"{what}: there is no key or button called {value[:40]!r}; {_advice(value[:40].lower())}"
    )


def _advice(name: str) -> str:
    """Suggest what to write in place of a name that is no key or button."""
    from difflib import get_close_matches  # only a mistake needs it

    if name in STICKS:
        return f"for all four directions, write tc.stick({name!r})"
    if (meant := _OTHER_SPELLINGS.get(name, name)) in BUTTONS:
        return f"write {meant!r}"
    if near := get_close_matches(name, BUTTONS):
        return f"did you mean {' or '.join(map(repr, near))}?"
    return "names are those of a US keyboard, such as 'w', 'space', 'f1', 'mouse_left' and 'pad_south'"
