"""Runs PyInstaller, and removes the traces of the author's machine from what it makes."""

import json
import os
import pprint
import shutil
import stat
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import PyInstaller

from protocol.host.packages import ENGINE_PACKAGES
from protocol.host.processes import module_command
from protocol.host.system import SYSTEM
from protocol.host.writing import rename
from runtime.commands.building import privacy
from runtime.commands.building.layouts import layout_for
from runtime.commands.building.libraries import ENGINE_ROOT, Libraries
from runtime.commands.building.output import INTERNAL
from runtime.commands.building.subprocesses import run_subprocess

TIME_LIMIT = 3600.0  # seconds
# The rest of a distribution's metadata is its licences, or says where and how it was installed.
_METADATA_FILES = "METADATA", "entry_points.txt", "top_level.txt"


class FrozenProgram(NamedTuple):
    """What PyInstaller has made: a folder with the program and its libraries, and no game yet."""

    folder: Path
    data: Path  # the folder inside it that takes the game's files
    top_levels: set[str]  # the top-level modules in it
    binaries: dict[str, Path]  # where each native file came from, by its place in the internal folder


def freeze(
    work: Path, name: str, title: str, icon: Path, libraries: Libraries, game_folder: Path
) -> FrozenProgram:
    """Run PyInstaller in `work`, to make the program and its libraries."""
    staged = work / "libraries"
    staged.mkdir()
    for inside, file in libraries.local_files.items():
        copy_file(file, staged / inside)
    _write_build_variables(staged)
    _write_hooks(work / "hooks")
    plan = {"name": name, "title": title, "icon": str(icon), "system": SYSTEM, **_plan(libraries, staged)}
    (work / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    shutil.copyfile(Path(__file__).with_name("game.spec"), work / "game.spec")
    (work / "launch.py").write_text("from runtime.standalone import main\n\nmain()\n", encoding="utf-8")
    command = module_command(
        PyInstaller.__name__, "--noconfirm", "--distpath", "dist", "--workpath", "work", "game.spec"
    )
    run_subprocess(command, "PyInstaller failed", TIME_LIMIT, work, _pyinstaller_environment(game_folder))
    taken = json.loads((work / "taken.json").read_text(encoding="utf-8"))
    binaries = {Path(inside).as_posix(): Path(origin) for inside, origin in taken["binaries"]}
    folder = work / "dist" / "built"
    if SYSTEM == "macos":  # the bundle has a copy of all that is in that folder
        folder = work / "dist" / "bundled"
        (folder / INTERNAL).mkdir(parents=True)  # for the manifest
        rename(work / "dist" / f"{name}.app", folder / f"{name}.app")
    frozen = FrozenProgram(folder, folder / layout_for(name, SYSTEM).data, set(taken["top_levels"]), binaries)
    for distribution in libraries.installed.values():
        _copy_metadata(distribution, frozen.data)
    _mask_authors_paths(frozen, staged, libraries)
    return frozen


def _write_hooks(hooks: Path) -> None:
    """Make the folder of hooks that take the place of PyInstaller's own."""
    hooks.mkdir()
    if SYSTEM == "linux":
        # The usual hook takes the system's PortAudio, with JACK and Berkeley DB. It would go unused, since
        # sounddevice asks the player's system where PortAudio is.
        (hooks / "hook-sounddevice.py").touch()


def _plan(libraries: Libraries, staged: Path) -> dict[str, object]:
    """Return what `game.spec` needs to know. `staged` holds the files of the local libraries."""
    data = dict(libraries.data)
    for path in (ENGINE_ROOT / "shaders").iterdir():
        if path.suffix in (".glsl", ".vert", ".frag"):
            data[Path("shaders", path.name)] = path
    data |= {inside: staged / inside for inside in libraries.local_files if inside.suffix != ".py"}
    return {
        "paths": [str(staged), str(ENGINE_ROOT)],
        "modules": sorted(libraries.modules),
        "left_out": libraries.excluded(),
        # numba and a game's kernels read source.
        "modes": dict.fromkeys(libraries.game_packages, "pyz+py") | dict.fromkeys(ENGINE_PACKAGES, "py"),
        "files": [(str(file), str(inside.parent)) for inside, file in data.items()],
    }


def copy_file(file: Path, place: Path) -> None:
    """Copy a file's content, and whether it may be run. A link gives the content that it leads to."""
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, place)
    if file.stat().st_mode & stat.S_IXUSR:
        place.chmod(0o755)


def _pyinstaller_environment(game_folder: Path) -> dict[str, str]:
    """Return this process's environment, less the game's folder on PYTHONPATH, since that is no library."""
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = (Path(entry).absolute() for entry in entries)
    search = os.pathsep.join(str(folder) for folder in folders if folder != game_folder)
    environment = {**os.environ, "PYTHONPATH": search}
    # Conda's Python for Windows keeps its own DLLs here, and PyInstaller looks for those only on the PATH.
    if (conda_libraries := Path(sys.base_prefix, "Library", "bin")).is_dir():
        environment["PATH"] = f"{conda_libraries}{os.pathsep}{environment.get('PATH', '')}"
    return environment


def _write_build_variables(staged: Path) -> None:
    """Replace the module in which Python records how it was compiled, since it names the author's folders."""
    sysconfig.get_config_vars()  # this imports it
    for name in [name for name in sys.modules if name.startswith("_sysconfigdata_")]:
        variables = sys.modules[name].build_time_vars
        clean = {key: "" if "/" in str(value) else value for key, value in variables.items()}
        time_zone_folders = str(variables.get("TZPATH", "")).split(os.pathsep)
        clean["TZPATH"] = os.pathsep.join(
            each for each in time_zone_folders if privacy.is_system_path(Path(each))
        )
        (staged / f"{name}.py").write_text(f"build_time_vars = {pprint.pformat(clean)}\n", encoding="utf-8")


def _copy_metadata(distribution: metadata.Distribution, internal: Path) -> None:
    """Copy those of a distribution's metadata files that do not say where it was installed."""
    folder = internal / f"{distribution.name.replace('-', '_')}-{distribution.version}.dist-info"
    folder.mkdir(exist_ok=True)
    texts = {name: distribution.read_text(name) for name in _METADATA_FILES}
    texts["METADATA"] = texts["METADATA"] or distribution.read_text("PKG-INFO")
    for name, text in texts.items():
        if text is not None:
            (folder / name).write_text(text, encoding="utf-8")


def _mask_authors_paths(frozen: FrozenProgram, staged: Path, libraries: Libraries) -> None:
    """Overwrite the author's folders in what was compiled on their machine: Python, and local libraries.

    Other systems sign their binaries, so this is done on Linux only.
    """
    if SYSTEM != "linux":
        return
    python = Path(sys.base_prefix)
    folders = [python.parent, Path.home(), *(place.parent for place in libraries.local_places())]
    private = [
        bytes(each) + b"/" for each in folders if each != each.parent and not privacy.is_system_path(each)
    ]
    for inside, origin in frozen.binaries.items():
        is_pythons = origin.is_relative_to(python) and "site-packages" not in origin.parts
        if origin.is_relative_to(staged) or (is_pythons and not privacy.is_system_path(python)):
            file = frozen.data / inside
            content = file.read_bytes()
            for folder in sorted(private, key=len, reverse=True):
                content = content.replace(folder, b"/" + b"x" * (len(folder) - 2) + b"/")
            file.write_bytes(content)
