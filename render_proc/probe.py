"""Prints what `tercet doctor` says of OpenGL."""

import json
import sys

from protocol.errors import BadInput
from render_proc.context import is_software, open_window


def probe(*, headless: bool) -> dict[str, object]:
    try:
        window = open_window((64, 64), headless=headless)
    except BadInput as error:
        return {"ok": False, "text": str(error)}
    info = window.context.get_info()
    text = f"OpenGL {info.get_version_string()} on {info.get_renderer()}"
    text += "; it is software, so the quality is low" * is_software(window)
    text += "; there is no display, so it draws only off screen" * headless
    return {"ok": True, "text": text, "renderer": info.get_renderer(), "software": is_software(window)}


if __name__ == "__main__":
    print(json.dumps(probe(headless=sys.argv[1] == "headless")))
