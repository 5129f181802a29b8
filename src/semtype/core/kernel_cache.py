"""Compiled kernels on disk. Like `compiler.py`, it uses the private parts of Numba.

Numba's own cache files trust their content, miss edits to callees and constants in other files,
and share an index that concurrent processes overwrite. Here each signature has a file of its own,
which begins with a digest of its content and of all that it was compiled from.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import _nrt_python

from semtype.core.precompiling import await_kernel

_POLICY_FILES = [
    str(Path(__file__).with_name(name))
    for name in ("jit.py", "compiler.py", "kernel_cache.py", "intrinsics.py")
]
_DIGEST_BYTES = 32

if hasattr(os, "register_at_fork"):  # a child would wait for ever on another thread's compilation
    _lock = global_compiler_lock._lock
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def keep_on_disk(dispatcher: Any) -> None:
    """Have a compiled function stored and loaded. If no folder is writable, it is not stored."""
    with suppress(RuntimeError):
        dispatcher._cache = _KernelCache(dispatcher.py_func)


class _KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._path(sig, target_context.codegen())
        if not (payload := self._read(path)):
            await_kernel(self._py_func, sig)
        if not (payload := payload or self._read(path)):
            return None
        _link_runtime()
        bitcode, parts = pickle.loads(payload)
        result = self._impl.rebuild(target_context, parts)
        result.library._get_module_for_linking = partial(llvm.parse_bitcode, bitcode)
        return result

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            payload = serialize.dumps(_quick_to_load(self._impl.reduce(data)))
            with suppress(OSError):  # a full disk costs a later compilation, not this run
                self._impl.locator.ensure_cache_path()
                self._path(sig, data.codegen).write_bytes(self._digest(payload) + payload)

    def _read(self, path: Path) -> bytes | None:
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        digest, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return payload if digest == self._digest(payload) else None

    def _path(self, sig: Any, codegen: Any) -> Path:
        variant = repr((sig, codegen.magic_tuple(), numba.__version__, sys.version_info[:2]))
        name = f"{Path(self._py_func.__code__.co_filename).stem}.{self._py_func.__name__}"
        code = hashlib.sha256(variant.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{name}.{code}.nbc")

    def _digest(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._sources + payload).digest()

    @cached_property
    def _sources(self) -> bytes:
        return b"".join([*map(_file_digest, _POLICY_FILES), *_ingredients(self._py_func)])


@cache
def _link_runtime() -> None:
    """Make the C functions of Numba's memory runtime known, which is all that loaded kernels need.

    Numba would also import its compiler and SciPy's BLAS, which takes longer than most commands.
    """
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _quick_to_load(parts: tuple[Any, ...]) -> tuple[bytes, tuple[Any, ...]]:
    """A compiled kernel's bitcode, and the rest without what is slow to load.

    Numba would parse the bitcode just to learn its symbols, though only a calling kernel needs
    more than the entry's name. The last part, the Python environments of inlined functions, is
    never used and would import much of Numba.
    """
    (name, kind, (machine_code, bitcode)), description, *others, _ = parts
    entry = f'define void @"{description.llvm_cpython_wrapper_name}"() {{ ret void }}'
    library = name, kind, (machine_code, llvm.parse_assembly(entry).as_bitcode())
    return bitcode, (library, description, *others, ())


def _ingredients(function: Any) -> Iterator[bytes]:
    """The source files of a function and its callees, and the constants compiled into them."""
    yield _file_digest(function.__code__.co_filename)
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, Dispatcher):
            yield from _ingredients(value.py_func)
        elif isinstance(value, _Intrinsic):
            yield _file_digest(value._defn.__code__.co_filename)
        elif isinstance(value, np.ndarray | np.generic):
            yield value.tobytes()
        elif isinstance(value, int | float | tuple):
            yield repr(value).encode()


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
