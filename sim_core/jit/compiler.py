"""How numba is set to make a stage's machine code. Any edit here compiles every stage again."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from llvmlite.binding import Linkage, Target, newpassmanagers
from numba.core import cgutils, compiler

from sim_core.jit.kernel import options_for
from sim_core.jit.passes import Library

# There llvmlite loads an object file's code and data side by side, unless numba is told otherwise.
HAS_NEAR_DATA = platform.machine() == "aarch64" and vars(numba.config).get("USE_LLVMLITE_MEMORY_MANAGER") != 0
WRAPPER, SLOT = ".wrapper", ".slot"
RESOLVER = "grouser.resolve"  # (the address of an empty slot) -> the address of its stage, or zero

# In llvmlite 0.50's pass managers an empty destructor hides the real one, which leaks 150 MB over a first start.
if _dispose := getattr(getattr(newpassmanagers, "NewPassManager", None), "_dispose", None):
    newpassmanagers.ModulePassManager._dispose = newpassmanagers.FunctionPassManager._dispose = _dispose


@contextmanager
def _short_loops() -> Iterator[None]:
    """Ours are too short to repay vectorising, but a vector's three parts are worth doing together."""
    usual = numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE
    numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE = 0, 1
    try:
        yield
    finally:
        numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE = usual


class MachineCode(NamedTuple):
    """A compiled stage, which is not yet linked."""

    object_file: bytes
    name: str  # of its function. That of the wrapper which Python calls ends in `WRAPPER`.
    needs: list[str]  # the symbols that it leaves undefined
    environments: list[Any]  # where numba keeps the Python objects that its functions use; its own is first
    is_portable: bool  # whether it holds no address of this process


class _Library(Library):
    """Keeps a stage to its own copies of the kernels that it calls, and out of the running process.

    Otherwise it calls whichever copy the process got first, and a first start rounds differently from later ones.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        return super().compile_extra(function)


def dispatcher_of(function: Callable[..., Any], *, nogil: bool) -> Any:
    return numba.njit(nogil=nogil, **options_for(function) | {"pipeline_class": _Pipeline})(function)


@cache
def _target_machine(codegen: Any) -> Any:
    """numba's assumes that data may be anywhere, which on AArch64 costs five instructions for each float constant."""
    if not HAS_NEAR_DATA:
        return codegen._tm
    triple, processor, features = codegen.magic_tuple()
    target = Target.from_triple(triple)
    return target.create_target_machine(processor, features, int(numba.config.OPT), reloc="pic", codemodel="small")


def compile_stage(dispatcher: Any, signature: Any, name: str) -> MachineCode:
    dispatcher.targetctx.refresh()
    with _short_loops():
        compiled = dispatcher._compiler.compile(signature.args, signature.return_type)
        compiled.library.finalize()
    module, function = compiled.library._final_module, compiled.fndesc
    module.get_function(function.llvm_func_name).name = name  # numba's names may be reused by another process
    module.get_function(function.llvm_cpython_wrapper_name).name = name + WRAPPER
    needs = [each.name for each in (*module.functions, *module.global_variables) if each.is_declaration]
    return MachineCode(
        _target_machine(compiled.codegen).emit_object(module),
        name,
        [symbol for symbol in needs if not symbol.startswith("llvm.")],
        [compiled.environment, *compiled._find_referenced_environments()],
        not compiled.library.has_dynamic_globals and not compiled.reload_init,
    )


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


def emit_lazy_call(context: Any, builder: Any, symbol: str, signature: Any, arguments: Any) -> Any:
    """Through a slot that holds the callee's address once it is loaded."""
    word, module = ir.IntType(64), builder.module
    slot = module.globals.get(symbol + SLOT) or ir.GlobalVariable(module, word, symbol + SLOT)
    address = cgutils.alloca_once_value(builder, builder.load(slot))
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
        resolve = cgutils.get_or_insert_function(module, ir.FunctionType(word, [slot.type]), RESOLVER)
        resolve.attributes.add("cold")
        builder.store(builder.call(resolve, [slot]), address)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
            context.call_conv.return_user_exc(builder, RuntimeError, (f"{symbol} could not be compiled",))
    kind = context.call_conv.get_function_type(signature.return_type, signature.args)
    callee = builder.inttoptr(builder.load(address), kind.as_pointer())
    return emit_call(context, builder, callee, signature.return_type, signature.args, arguments)
