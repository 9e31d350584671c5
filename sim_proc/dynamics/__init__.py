"""The kernels of rigid bodies. `step/bodies/simulation.py` calls them, and lists the stages of a tick.

The method is the soft step of Erin Catto's Box2D 3: collide once, and then solve in substeps. Only a game
that has shapes loads these kernels.
"""
