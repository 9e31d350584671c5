"""Runs scripts: `async def` functions whose places and variables are rows in the store.

`sim_proc.script_translation` turns such a function into a `Script`, which can be entered at any await.
A `Task` is one row, and holds a tree of what it waits for: frames, races and gathers, with sleeps and the
like as leaves. When a task is due, each node takes a `step`. A frame that has run stays decoded, as an
`Activation`, until the store is next copied or hashed. It holds nothing that its stored form does not, so a
task that was loaded runs just as one that was not.
"""
