import pytest


@pytest.fixture
def in_context(renderer, monkeypatch):
    """A dictionary of fields to put into each picture's `FrameContext`. A function is given the old value."""
    from render_proc.features.level.drawing import LevelDrawing  # it imports pyglet.gl

    fields, prepare = {}, LevelDrawing.prepare

    def changing(self, context):
        for name, value in fields.items():
            setattr(context, name, value(getattr(context, name)) if callable(value) else value)
        prepare(self, context)

    monkeypatch.setattr(LevelDrawing, "prepare", changing)  # the first feature
    return fields
