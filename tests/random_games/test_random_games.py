"""Random games agree with themselves however they are run, and the generator reaches the whole step."""

import dataclasses
import inspect
import re

import pytest

import tercet as tc
from sim_proc.maths.rng import Rng
from sim_proc.step.bodies import simulation
from sim_proc.step.world import engine_of
from sim_proc.store.kinds import settings_of
from sim_proc.store.store import Store
from sim_proc.store.table import Table
from tests.lengths import long
from tests.random_games import body_snippets, generator, script_snippets, snippets
from tests.random_games.caches import first_disagreement
from tests.random_games.trials import try_games

pytestmark = pytest.mark.usefixtures("compiled")
BATCH = 25


@pytest.mark.parametrize("first", [*long(0), 3])
def test_a_few_games_agree(first, tmp_path):
    assert try_games(range(first, first + 3), tmp_path) == []


@pytest.mark.long
@pytest.mark.parametrize("first", range(0, 500, BATCH))
def test_five_hundred_games_agree(first, tmp_path):
    assert try_games(range(first, first + BATCH), tmp_path) == []


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
def test_a_solver_that_is_made_anew_for_every_tick_agrees(seed, tmp_path):
    assert first_disagreement(seed, tmp_path) is None


@pytest.mark.long
def test_a_solver_that_keeps_state_is_found(monkeypatch, tmp_path):
    def step(solver, usual=simulation.BodySimulation.step):
        usual(solver)
        solver._tuning = solver._tuning._replace(contact_damping=9.0)

    monkeypatch.setattr(simulation.BodySimulation, "step", step)
    assert "tick" in first_disagreement(0, tmp_path)


def count_unused_tables(monkeypatch):
    def family(store, kind):
        tables = (table for table in store.tables.values() if issubclass(table.kind, kind))
        return sorted(tables, key=lambda table: table.stored_name)

    monkeypatch.setattr(Store, "family", family)
    monkeypatch.setattr(Store, "nonempty", lambda store, kind: [t for t in family(store, kind) if t.count])


def leave_kept_columns_in_place(monkeypatch):
    monkeypatch.setattr(Table, "_recall_loans", lambda table: table._lent.clear())


def let_dt_be_assigned(monkeypatch):
    assigned = {}
    read = property(lambda w: assigned.get(w, 1 / engine_of(w).store.tick_rate), assigned.__setitem__)
    monkeypatch.setattr(tc.ReadWorld, "dt", read)


@pytest.mark.parametrize(
    "plant", [leave_kept_columns_in_place, *long(count_unused_tables, let_dt_be_assigned)]
)
def test_a_planted_fault_is_found(plant, monkeypatch, tmp_path):
    """Each is a fault that the first release had. One game in seven finds the rarest."""
    plant(monkeypatch)
    failures = (failure for seed in range(1, 40) for failure in try_games([seed], tmp_path))
    assert "rewound: the tick and digest are" in next(failures)


def test_the_snippets_use_all_that_a_step_can_call():
    source = "".join(map(inspect.getsource, (snippets, body_snippets, script_snippets, generator)))
    words = set(re.findall(r"\w+", source))
    owners = tc.World, tc.Rows, tc.Actor, tc.Mover, tc.Door, tc.Oriented, tc.Styled, Rng
    owners += tc.Task, tc.RigidBody, tc.Liquid, tc.HingeJoint, tc.SliderJoint, tc.RopeJoint
    members = {name for owner in owners for name in dir(owner) if not name.startswith("_")}
    fields = {name for owner in owners for name in getattr(owner, "_fields", ())}
    kinds = {name for name in tc.__all__ if isinstance(getattr(tc, name), type(tc.Entity))}
    options = {field.name for each in (tc.Body, tc.Senses, tc.Physics) for field in dataclasses.fields(each)}
    settings = set(settings_of(tc.Door))
    assert (members - fields - settings - {"index"} | kinds | options) - words == set()


def test_the_quick_games_declare_stored_names_on_kinds_and_on_fields(tmp_path):
    folders = [generator.write_game(seed, tmp_path / str(seed)).parent for seed in range(6)]
    sources = [(folder / "kinds.py").read_text(encoding="utf-8") for folder in folders]
    assert {"stored_as=" in source for source in sources} == {True, False}
    assert any("tc.StoredAs(" in source for source in sources)
