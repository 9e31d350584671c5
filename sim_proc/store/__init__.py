"""The entity store: all state of a run, as numpy columns."""
