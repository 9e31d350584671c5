"""What compiled code needs to work on memory by its address. A module asks for these in its KERNEL_CASTS.

They have no plain form. Only the code that Tercet generates for a game's systems uses them.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_WORD = ir.IntType(64)


def _intrinsic(name: str, result: Any, generate: Callable[..., Any], arguments: int = 1) -> Any:
    """Make an intrinsic of one or two ints."""

    def typed(_context: Any, first: Any, second: Any = None) -> Any:
        return result(*[types.int64] * arguments), generate

    def typed_for_one(context: Any, first: Any) -> Any:
        return typed(context, first)

    typer = typed_for_one if arguments == 1 else typed
    typer.__name__ = name
    return intrinsic(typer)


def _pointer(element: Any) -> Any:
    """Make the cast from an address to a pointer, which can be indexed."""
    pointer = types.CPointer(element)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return _intrinsic(f"{element}_pointer", pointer, generate)


def _array(element: Any, dimensions: int) -> Any:
    """Make the cast from the address of three words to an array. They are its address, rows and columns."""
    array_type = types.Array(element, dimensions, "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        words = builder.inttoptr(arguments[0], _WORD.as_pointer())
        address, *shape = (builder.load(builder.gep(words, [_WORD(at)])) for at in range(1 + dimensions))
        array = context.make_array(array_type)(context, builder)
        size = _WORD(context.get_abi_sizeof(context.get_data_type(element)))
        strides = [builder.mul(shape[1], size), size] if dimensions == 2 else [size]
        populate_array(array, builder.inttoptr(address, array.data.type), shape, strides, size, None)
        return array._getvalue()

    return _intrinsic(f"{element}_array_{dimensions}", array_type, generate)


def _call_function(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    function = builder.inttoptr(arguments[0], ir.FunctionType(_WORD, [_WORD]).as_pointer())
    return builder.call(function, [arguments[1]])


INTRINSICS = {
    **{
        f"{name} pointer": _pointer(getattr(types, name))
        for name in ("float64", "int64", "int32", "uint32", "int16", "uint8")
    },
    **{f"{name} array": _array(getattr(types, name), 1) for name in ("float64", "int64", "boolean")},
    **{f"{name} rows": _array(getattr(types, name), 2) for name in ("float64", "int64")},
    "call": _intrinsic("call", types.int64, _call_function, 2),  # a C function of one word, by its address
}
