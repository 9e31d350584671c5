"""Lays out and draws widgets, of which a game's HUD and the menus are made.

`layout.py` turns widgets into quads, and `drawing.py` draws the quads. The other modules turn text into
pixels; `text_renderer.py` is their entry point.

To add a widget:

1. Declare it in `protocol/values/hud.py`, add it to the union `Part` there and to `Widget` in
   `sim_proc/game/widgets.py`, and export it from `tercet/__init__.py`.
2. In `layout.py`, give it a case in `Layout._size`, which measures it, and one in `Layout._put`, which makes
   its quads.
3. If a player can pick it, add it to `Layout.targets`, and handle it in `ui/player_input.py`.
4. If it shows words or a picture, add it to `_is_centred` and `_wordings` in `sim_proc/presenting/ending.py`.
   Add a picture to `_note_names` in `sim_proc/checking/running/trials.py`, so that `tercet check` opens it.
"""
