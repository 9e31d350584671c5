"""Works out which libraries ship: the engine's, and those that the game imports, with all that they need.

An installed library ships the files that its installer recorded. A local library, which is on PYTHONPATH or
installed editable, lies among its author's other files, and so its files are chosen as a game's are.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from protocol.formats.game_files import BUNDLED_FOLDER
from protocol.host.folders import cache_folder
from protocol.host.packages import ENGINE_PACKAGES
from runtime.commands.building import privacy
from runtime.commands.building.distributions import (
    editable_distributions,
    has_installed,
    is_needed_to_run,
    module_name,
    places_of,
    providers,
    requirements_of,
)
from runtime.commands.building.folder_index import Overrides
from runtime.commands.building.selection import select_library
from runtime.commands.building.trial import TrialRecord
from sim_proc.game.imports import Import, imports_in
from sim_proc.store.registry import PRIVATE_PACKAGE

ENGINE_ROOT = Path(__file__).parents[3]
_EXAMPLES = "tercet.examples"
# The parts of the engine that no player needs.
_FOR_AUTHORS = (
    "runtime.service",
    "runtime.verify.cluster",
    "runtime.commands.building",
    "runtime.commands.precompiling",
    "runtime.commands.template",
    "runtime.commands.video",
    _EXAMPLES,
)
# The engine's libraries import these by a computed name, or only if they are installed.
_HIDDEN_IMPORTS = "sdl2", "sdl2dll", "socksio"
# These bring readline, gdbm, Berkeley DB and GCC's OpenMP. Code that tries them can do without them, so they
# ship only if the game or a local library imports the key outside a `try`.
_COPYLEFT = {
    "readline": ("readline",),
    "dbm.gnu": ("dbm.gnu", "_gdbm"),
    "dbm.ndbm": ("dbm.ndbm", "_dbm"),
    "numba.np.ufunc.omppool": ("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool"),
}
# Each group ships only if the module that is its key is imported.
_ONLY_IF_IMPORTED = _COPYLEFT | {
    "curses": ("curses", "_curses", "_curses_panel"),
    "tkinter": ("tkinter", "_tkinter", "PIL._imagingtk"),
}
# Installed libraries import these in their own tests, plug-ins and build scripts, and do not declare them.
_TOOLS = {
    *("Cython", "IPython", "PyInstaller", "_pytest", "dask", "distributed", "docutils", "hypothesis"),
    *("matplotlib", "mypy", "pip", "pkg_resources", "pytest", "setuptools", "sphinx"),
    *("PyQt5", "PyQt6", "PySide2", "PySide6", "gi", "wx"),
}


@dataclass
class Libraries:
    """The modules, distributions and files of the libraries that a build ships."""

    modules: set[str] = field(default_factory=set)  # for PyInstaller to start from
    installed: dict[str, metadata.Distribution] = field(default_factory=dict)  # by canonical name
    local: dict[str, list[Path]] = field(default_factory=dict)  # where each lies, by its top-level name
    local_files: dict[Path, Path] = field(default_factory=dict)  # by their place in the build
    data: dict[Path, Path] = field(default_factory=dict)  # of the game's installed libraries, likewise
    game_packages: set[str] = field(default_factory=set)  # top-level names of the game's libraries
    editable: dict[str, str] = field(default_factory=dict)  # the top-level name of each such distribution
    warnings: list[str] = field(default_factory=list)  # about local libraries' files that are left out

    def local_places(self) -> list[Path]:
        """Return the files and folders of all local libraries."""
        return [place for places in self.local.values() for place in places]

    def excluded(self) -> list[str]:
        """Return the modules that PyInstaller would take only because they happen to be installed."""
        excluded = set()
        for top_level, names in providers().items():
            is_shipped = any(canonicalize_name(name) in self.installed for name in names)
            if top_level.isidentifier() and not is_shipped:
                excluded.add(top_level)
        excluded -= {*self.local, *ENGINE_PACKAGES, *sys.stdlib_module_names}
        for module, group in _ONLY_IF_IMPORTED.items():
            if module not in self.modules:
                excluded.update(group)
        for package in _FOR_AUTHORS:
            if not any(module.startswith(package) for module in self.modules):
                excluded.add(package)
        return sorted(excluded - self.modules)


def find_libraries(
    imports: Iterable[Import], trial: TrialRecord, overrides: Overrides, game_folder: Path
) -> Libraries:
    """Find the engine's libraries and the game's. `imports` are those in the game's files."""
    finder = _LibraryFinder(trial, overrides, game_folder)
    finder.add_engine()
    for imported in imports:
        finder.add_import(imported)
    finder.add_imported_in_trial(PRIVATE_PACKAGE)
    return finder.found


def opened_by_the_game(trial: TrialRecord, libraries: Libraries, game_folder: Path, work: Path) -> list[Path]:
    """Return the files that a trial run read, less those of Python, the engine and the libraries."""
    folders = [Path(sys.base_prefix, "lib"), Path(sys.base_prefix, "Lib"), cache_folder(), work]
    folders += [ENGINE_ROOT / top_level for top_level in ENGINE_PACKAGES]
    folders += libraries.local_places()
    folders += [Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders += [folder.resolve() for folder in folders]
    folders = [folder for folder in folders if not game_folder.is_relative_to(folder)]
    taken = {*libraries.local_files.values(), *libraries.data.values()}
    found = []
    for path in _files_read(trial, game_folder):
        if path in taken or any(map(path.is_relative_to, folders)):
            continue
        is_module = path.suffix == ".py" and any(map(path.is_relative_to, sys.path))
        if path.is_relative_to(game_folder) or not (is_module or privacy.is_system_path(path)):
            found.append(path)
    return found


def _files_read(trial: TrialRecord, folder: Path) -> Iterator[Path]:
    """Yield the files that a trial read. Those in `folder` start with that path, even if it is a link."""
    real = folder.resolve()
    for path in map(Path, sorted(trial.opened)):
        if path.is_relative_to(real):
            path = folder / path.relative_to(real)
        if not path.parent.name.endswith(("__pycache__", ".dist-info", ".egg-info")) and path.is_file():
            yield path


class _LibraryFinder:
    """Follows imports and requirements from library to library, and collects what it meets in `found`."""

    def __init__(self, trial: TrialRecord, overrides: Overrides, game_folder: Path) -> None:
        self.found = Libraries()
        self._trial = trial
        self._overrides = overrides
        self._game_folder = game_folder
        self._top_levels: set[str] = set(ENGINE_PACKAGES)  # those that have been added
        self._required: set[tuple[str, str]] = set()  # distributions, each with an extra or ""

    def add_engine(self) -> None:
        """Add the engine and its libraries. PyInstaller's hooks know those, so only modules in use ship."""
        top_levels = set(_HIDDEN_IMPORTS)
        files = [file for package in ENGINE_PACKAGES for file in (ENGINE_ROOT / package).rglob("*.py")]
        for file in files:
            module = module_name(file.relative_to(ENGINE_ROOT))
            if module and not module.startswith(_FOR_AUTHORS):
                self.found.modules.add(module)
                imports = (each.name for each in imports_in(file.read_bytes()) if not each.level)
                top_levels |= {name.partition(".")[0] for name in imports}
        self.found.modules |= {name for name in _HIDDEN_IMPORTS if name in providers()}
        top_levels -= {*ENGINE_PACKAGES, *sys.stdlib_module_names}
        names = [name for top_level in top_levels for name in providers().get(top_level, ())]
        for name in ("tercet", *names):
            self._require(name, whole=False)

    def add_import(self, imported: Import) -> None:
        """Add an imported module, unless its licence is copyleft and the importer can do without it."""
        if not (imported.optional and _is_copyleft(imported.name)):
            self.add(imported.name)

    def add(self, name: str) -> None:
        """Add a module that the game or one of its libraries imports, if there is such a module."""
        top_level = name.partition(".")[0]
        if name.startswith(f"{_EXAMPLES}."):
            self._add_example(name.split(".")[2])
        if top_level in sys.stdlib_module_names or top_level in self._top_levels:
            self.found.modules |= {name, top_level}
            return
        if top_level.startswith(PRIVATE_PACKAGE):
            return
        places = places_of(top_level)
        if not places:
            self.found.modules.add(name)  # PyInstaller may find it in a zip file on PYTHONPATH
            return
        places = [place for place in places if place.parent != self._game_folder]
        self._top_levels.add(top_level)
        distributions = [metadata.distribution(each) for each in providers().get(top_level, ())]
        roots = {Path(str(each.locate_file(""))) for each in distributions if has_installed(each, top_level)}
        local = [place for place in places if place.parent not in roots]
        if local:
            self._add_local(top_level, local)
        if places:
            self.found.modules.add(name)
            for distribution in distributions or editable_distributions(places[0]):
                if local:
                    self.found.editable[distribution.name] = top_level
                self._require(distribution.name, whole=True)

    def add_imported_in_trial(self, top_level: str) -> None:
        """Add what a package's modules imported in the trial run, which shows names that are computed."""
        for importer, name in sorted(self._trial.imports):
            package = importer.partition(".")[0]
            is_from_package = (
                package.startswith(top_level) if top_level == PRIVATE_PACKAGE else package == top_level
            )
            if is_from_package and not _is_copyleft(name):
                self.add(name)

    def _add_example(self, name: str) -> None:
        """Add the data of a bundled game that this game imports."""
        for file in (BUNDLED_FOLDER / name).rglob("*"):
            if file.is_file() and file.suffix not in (".py", ".pyc"):
                self.found.data[file.relative_to(ENGINE_ROOT)] = file

    def _add_local(self, top_level: str, places: list[Path]) -> None:
        """Add a library that is on PYTHONPATH or installed editable, with what it imports."""
        self.found.local[top_level] = places
        self.found.game_packages.add(top_level)
        for place in places:
            opened = [
                path for path in _files_read(self._trial, place.parent) if self._belongs_to(path, place)
            ]
            selection = select_library(place, self._overrides, opened)
            self.found.warnings += selection.warnings
            for file in selection.files:
                if place.is_dir() and file.is_relative_to(place):
                    inside = top_level / file.relative_to(place)
                elif file.is_relative_to(place.parent):
                    inside = file.relative_to(place.parent)
                else:
                    continue  # it could lie nowhere in the build, and the proof shows whether it is missed
                self.found.local_files[inside] = file
                if module := module_name(inside):
                    self.found.modules.add(module)
            for imported in selection.imports:
                self.add_import(imported)
        self.add_imported_in_trial(top_level)

    def _belongs_to(self, path: Path, place: Path) -> bool:
        """Return whether a file that the trial read is a local library's. A lone module owns the data beside
        it.
        """
        if place.is_dir():
            return path.is_relative_to(place)
        is_data = path.suffix != ".py" and not path.is_relative_to(self._game_folder)
        return is_data and path.parent == place.parent

    def _require(self, name: str, whole: bool, extra: str = "") -> None:
        """Add a distribution and those that it requires. With `whole`, all of their files ship."""
        name = canonicalize_name(name)
        if (name, extra) in self._required:
            return
        self._required.add((name, extra))
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            return
        if name not in self.found.installed:
            self.found.installed[name] = distribution
            if whole and distribution.read_text("RECORD"):  # any other lists its project's sources
                self._add_whole(distribution)
        for requirement in requirements_of(distribution, extra):
            for each in ("", *requirement.extras):
                self._require(requirement.name, whole, each)

    def _add_whole(self, distribution: metadata.Distribution) -> None:
        """Add all of a distribution's data, and every module, since any may be imported by name."""
        top_levels = {top_level for top_level, names in providers().items() if distribution.name in names}
        imported = set()
        for inside in map(Path, distribution.files or ()):
            file = Path(str(distribution.locate_file(inside)))
            if not is_needed_to_run(inside) or not file.is_file():
                continue
            if module := module_name(inside):
                self.found.modules.add(module)
                self.found.game_packages.add(module.partition(".")[0])
            else:
                self.found.data[inside] = file
            if file.suffix == ".py":
                imports = (
                    each for each in imports_in(file.read_bytes()) if not (each.level or each.optional)
                )
                imported |= {each.name.partition(".")[0] for each in imports}
        for top_level in sorted((top_levels | (imported - _TOOLS)) - sys.stdlib_module_names):
            self.add(top_level)
        for top_level in top_levels:
            self.add_imported_in_trial(top_level)


def _is_copyleft(name: str) -> bool:
    return any(f"{name}.".startswith(f"{each}.") for group in _COPYLEFT.values() for each in group)
