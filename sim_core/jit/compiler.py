"""How numba is set to make a stage's machine code. Any edit here compiles every stage again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite.binding import Linkage, newpassmanagers
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary

from sim_core.jit.kernel import options_for

# In llvmlite 0.50's pass managers an empty destructor hides the real one, which leaks 150 MB over a first start.
if _dispose := getattr(getattr(newpassmanagers, "NewPassManager", None), "_dispose", None):
    newpassmanagers.ModulePassManager._dispose = newpassmanagers.FunctionPassManager._dispose = _dispose


@contextmanager
def short_loops() -> Iterator[None]:
    """Ours are too short to repay vectorising, but a vector's three parts are worth doing together."""
    usual = numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE
    numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE = 0, 1
    try:
        yield
    finally:
        numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE = usual


class _Library(JITCodeLibrary):
    """Keeps a stage to its own copies of the kernels that it calls.

    Otherwise it calls whichever copy the process got first, and a first start rounds differently from later ones.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class _Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def dispatcher_of(function: Callable[..., Any]) -> Any:
    return numba.njit(nogil=True, pipeline_class=_Pipeline, **options_for(function))(function)


def emit_call(context: Any, builder: Any, callee: Any, result: Any, parameters: Any, arguments: Any) -> Any:
    """What the callee raises, the caller raises."""
    status, value = context.call_conv.call_function(builder, callee, result, parameters, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return value


def emit_linked_call(context: Any, builder: Any, symbol: str, signature: Any, arguments: Any) -> Any:
    kind = context.call_conv.get_function_type(signature.return_type, signature.args)
    callee = cgutils.get_or_insert_function(builder.module, kind, symbol)
    return emit_call(context, builder, callee, signature.return_type, signature.args, arguments)
