"""Compiles a system, as its author wrote it, to machine code that gives the same bits as Python does.

The translation is an abstract interpreter. It follows the system's syntax tree, and those of the functions
that it calls, the engine's own too. Each vector, hit and optional value is taken apart into numbers. The
result is one flat function of numbers and addresses, which numba compiles.

Compiled code handles only what goes well. On an overflow, a division by zero, a despawned reference or any
other surprise, it *falls back*: its writes are undone, and the author's own function runs that tick. So an
error is always Python's own, and an int is as wide as Python's.

    shapes, emitter, layout, context      what is known of a value, and the code and the words being made
    translator, expressions, calls        the interpreter
    operators, sequences, attributes      Python's operations on each shape, with arithmetic and cells beneath
    library, world_calls, models          what a system may call
    machine, casting, shape_casting       the kernels that the translation calls
    system, binding                       running the result on a world
"""
