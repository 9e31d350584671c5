"""Translates a game's `async def` into a plain function that can be entered again at any of its awaits.

`language.py` refuses what cannot be translated. `simplifying.py` gives each await a statement of its own.
`source.liveness` finds the variables that must be kept at each await, and `lowering.py` adds the guards by
which the function finds its way back to one. `sim_proc.step.scripts` runs the result.
"""
