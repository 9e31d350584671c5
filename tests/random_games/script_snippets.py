"""The scripts of random games. `tests/sim_proc/scripts` tries the language; these try them with all else."""

OPENING = """\
def start(w, script, *arguments, owner=None):
    if w.state(K.Extra).tasks < 12:
        w.state(K.Extra).task = w.start(script, *arguments, owner=owner)
        w.state(K.Extra).tasks += 1


@tc.script
async def visit(w, kind, mood):
    try:
        for each in w.all(kind):
            await tc.tween(each, seconds=0.1, ease="out_back", scale=w.rng.uniform(1, 2), tint="red")
            note(w, (each.alive, mood))
        return len(w.all(kind))
    finally:
        note(w, w.tick)


@tc.script
async def watch(w, entity, perk):
    winner = await tc.race(
        tc.until(lambda: not entity.alive), tc.event("enter", tc.Trigger), tc.chosen(), tc.sleep(0.3)
    )
    note(w, (winner, entity.id, perk))
"""

# What a script of the game's own may await, between its other statements.
AWAITS = [
    "await tc.next_tick()",
    "await tc.sleep({size} / 20)",
    "count = await visit(w, {kind}, K.Mood.ANGRY)\nnote(w, count)",
    "results = await tc.gather(visit(w, {leaf}, None), tc.sleep(0.05))\nnote(w, results)",
    "for one in pick(w, {kind}):\n    await watch(w, one, K.Perk(64))",
]

CHANGES = [
    "for each in pick(w, {kind}):\n    start(w, watch, each, K.Perk.FAST, owner=each)",
    "start(w, visit, {kind}, K.Rank.LOW, owner=w.state(K.Extra).task)",
    "if task := w.state(K.Extra).task:\n    task.cancel()",
]
