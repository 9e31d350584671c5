"""The names of keys and buttons that a game may bind."""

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
    *(f"num_{digit}" for digit in digits),
)
MOUSE_BUTTONS = ("mouse_left", "mouse_right", "mouse_middle")
WAYS = ("up", "left", "down", "right")
PAD_STICKS = {stick: tuple(f"{stick}_{way}" for way in WAYS) for stick in ("left_stick", "right_stick")}
TILTS = (*PAD_STICKS["left_stick"], *PAD_STICKS["right_stick"])
PAD_BUTTONS = (
    *TILTS,
    *("left_stick_click", "right_stick_click"),
    *("pad_south", "pad_east", "pad_west", "pad_north", "pad_start", "pad_back"),
    *("pad_up", "pad_down", "pad_left", "pad_right"),
    *("left_shoulder", "right_shoulder", "left_trigger", "right_trigger"),
)
BUTTONS = (*KEYS, *MOUSE_BUTTONS, *PAD_BUTTONS)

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
