"""Runs scripts: `async def` functions whose places and variables are rows in the store.

`sim_proc.script_translation` turns such a function into a `Script`, which can be entered at any await.
A `Task` is one row, and holds a tree of what it waits for: frames, races and gathers, with sleeps and the
like as leaves. To run a task, the tree is decoded, each node takes a `step`, and the tree is encoded again.
Nothing else lasts from one tick to the next, so a task that was loaded runs just as one that was not.
"""
