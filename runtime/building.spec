# What PyInstaller runs for `tercet build`. The plan beside it comes from building.py.
import json
import re
from pathlib import Path

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata

# The player's own must be used, since their OpenGL driver and sound server depend on them.
# The copies that wheels bring have a hash in their names, and stay.
SYSTEM_LIBRARY = re.compile(r"lib(stdc\+\+|gcc_s|X\w+|xcb|asound)\.so")

plan = json.loads(Path(SPECPATH, "plan.json").read_text(encoding="utf-8"))
found = Analysis(
    [str(Path(SPECPATH, "launch.py"))],
    pathex=plan["paths"],
    binaries=collect_dynamic_libs("sdl2dll", search_patterns=["*SDL2.dll", "libSDL2-2*", "SDL2"]),
    datas=[*map(tuple, plan["files"]), *copy_metadata("tercet", recursive=True)],  # with the licences
    hiddenimports=plan["modules"] + collect_submodules("pyglet", lambda name: ".media" not in name),
    excludes=plan["left_out"],
    module_collection_mode=dict.fromkeys(plan["as_source"], "py"),
)
binaries = [each for each in found.binaries if not SYSTEM_LIBRARY.match(Path(each[0]).name)]
program = EXE(PYZ(found.pure), found.scripts, exclude_binaries=True, name=plan["name"], upx=False)
COLLECT(program, binaries, found.datas, name="built", upx=False)
