"""The one JIT policy: how kernels are compiled, cached and announced."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from semtype.core import progress
from semtype.core.compiler import QuickCompiler, ignore_literals
from semtype.core.kernel_cache import keep_on_disk
from semtype.core.precompiling import COMPILING

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it breaks NaN tests and infinite sentinels, and makes sums depend on the CPU.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": QuickCompiler,
}


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def device(function: Function) -> Function:
    """A step that only kernels call. It cannot allocate, and so counts no references."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True}
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    ignore_literals(dispatcher)
    return cast(Function, dispatcher)


class _CompilationProgress(event.Listener):
    """Shows compilation as a task. Numba's compiler lock serialises these calls."""

    def __init__(self) -> None:
        self._depth = 0
        self._task = ExitStack()

    def on_start(self, event: Any) -> None:
        if self._depth == 0:
            self._task.enter_context(progress.task(COMPILING))
        self._depth += 1

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._task.close()


event.register("numba:compile", _CompilationProgress())
