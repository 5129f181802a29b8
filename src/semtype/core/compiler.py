"""Less work for Numba's compiler, through its private parts.

Numba optimises every function and makes machine code of it, though a step is only ever inlined
into kernels, which are then optimised as a whole.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import unliteral


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # the module's passes do the rest


class _StepLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what kernels link
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),  # which gets no machine code
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class QuickCompiler(Compiler):
    """The `pipeline_class` of kernels and their steps."""

    def compile_extra(self, func: Any) -> Any:
        kind = _StepLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


def ignore_literals(dispatcher: Any) -> None:
    """Have a step compiled once, and not again for each constant that it is called with."""
    for_types = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: for_types(tuple(map(unliteral, args)), kws)
