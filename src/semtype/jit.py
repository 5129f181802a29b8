"""The one JIT policy: how kernels are compiled, cached and announced."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic

from semtype import progress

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
        files = sorted({__file__, *_source_files(self._py_func)})
        digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files))
        return (*super()._index_key(sig, codegen), digest.digest())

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


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start loading a flat element into the cache. Never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        call = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = _address(context, builder, signature, arguments)
        builder.call(call, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


@intrinsic
def load_uint64(typing_context: Any, array: Any, index: Any) -> Any:
    """`load_uint64(bytes, index)`: the eight bytes from `index` on, at any alignment."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, index), generate


@intrinsic
def store_uint64(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """`store_uint64(bytes, index, value)`: write eight bytes from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.void(array, index, types.uint64), generate


@intrinsic
def trailing_zeros(typing_context: Any, value: Any) -> Any:
    """`trailing_zeros(word)`: the position of the lowest set bit of a uint64, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate
