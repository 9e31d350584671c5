"""`KernelSource`, a function's source with what the translation of a kernel needs besides."""

from types import FunctionType
from typing import Any

from sim_proc.game_kernels.values import NUMBERS
from sim_proc.source.functions import FunctionSource


class KernelSource(FunctionSource):
    """A kernel as its author wrote it."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function, "kernel")
        # The parameters that are annotated as floats, and "return" if the result is.
        self.floats = {name for name, hint in function.__annotations__.items() if number_named(hint) is float}
        self.outside: dict[str, Any] = {}  # the values of outer names, as its first call found them
        self.decorated: object = None  # the function that `tc.kernel` made of it
        self.system: Any = None  # its `CompiledSystem`, once it has been used as a system
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in self.signature.parameters.values()):
            raise TypeError(f"tc.kernel: {self.name} cannot take *args or **kwargs")

    @property
    def takes_only_the_world(self) -> bool:
        """Whether its one parameter is annotated as a `World`."""
        hints = [each.annotation for each in self.signature.parameters.values()]
        return len(hints) == 1 and str(getattr(hints[0], "__name__", hints[0])).rpartition(".")[2] == "World"


def source_of(function: object) -> KernelSource | None:
    """Return the source of a function that `tc.kernel` made. A wrapper may copy its attributes."""
    source = vars(function).get("_source") if isinstance(function, FunctionType) else None
    return source if isinstance(source, KernelSource) and source.decorated is function else None


def number_named(hint: object) -> type | None:
    """Return bool, int or float if an annotation names one, as a type or as text, or else None."""
    return next((number for number in NUMBERS if hint is number or hint == number.__name__), None)
