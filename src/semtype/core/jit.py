"""The one JIT policy: how kernels are compiled, cached and announced."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from semtype.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it breaks NaN tests and infinite sentinels, and makes sums depend on the CPU.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles anew
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def device(function: Function) -> Function:
    """A step that only kernels call. It cannot allocate, and so counts no references."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def _source_files(function: Any) -> Iterator[str]:
    yield function.__code__.co_filename
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if isinstance(callee, Dispatcher):
            yield from _source_files(callee.py_func)


class _KernelCache(FunctionCache):
    """Numba's cache, but it also notices edits to callees in other files."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        policy = {__file__, str(Path(__file__).with_name("intrinsics.py"))}
        files = sorted(policy.union(_source_files(self._py_func)))
        digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files))
        return (*super()._index_key(sig, codegen), digest.digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy's BLAS, which takes longer than
        # most commands. Compiled kernels need only its memory runtime.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs a later compilation, not this run
            super().save_overload(sig, data)


class _CompilationProgress(event.Listener):
    """Shows compilation as a task. Numba's compiler lock serialises these calls."""

    def __init__(self) -> None:
        self._depth = 0
        self._task = ExitStack()

    def on_start(self, event: Any) -> None:
        if self._depth == 0:
            self._task.enter_context(progress.task("Compiling kernels (first run only)"))
        self._depth += 1

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._task.close()


event.register("numba:compile", _CompilationProgress())
