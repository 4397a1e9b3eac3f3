"""Spares numba work that leaves no trace in a stage's machine code. Only for a worker, which never runs that code."""

import gc
import inspect
from collections.abc import Container
from contextlib import nullcontext
from functools import cache
from typing import Any

from llvmlite.binding import ffi
from numba.core import codegen, cpu, errors, event, ir, lowering, postproc, targetconfig, transforms, types
from numba.core.registry import cpu_target
from numba.core.typing import templates

from sim_core.jit.stages import Stage

INHERITED = ("forceinline", "fastmath", "error_model", "nrt")  # the flags that a callee takes from its caller
HOLDERS = ir.Inst, tuple, list, dict


def take_shortcuts() -> None:
    gc.disable()
    cpu_target.target_context.refresh()
    Stage.is_linking = False
    _emit_no_kernels()
    _compile_each_kernel_once()
    _type_each_call_once()
    _skip_lifetimes()
    _skip_reports()
    _skip_declarations()
    ir.Inst._rec_list_vars = _variables_in


def _emit_no_kernels() -> None:
    """numba makes machine code for each kernel alone, though stages take only its LLVM code."""

    def finalise(library: Any) -> None:
        library._finalized = True

    def get_executable(*_arguments: Any) -> Any:
        return object().__sizeof__  # numba finds the kernel by this, which must be a built-in function

    codegen.JITCodeLibrary._finalize_final_module = finalise
    cpu.CPUContext.get_executable = get_executable
    cpu.CPUContext.create_cfunc_wrapper = lambda *_arguments: None


def _inherited(explicit: Container[str] = ()) -> str:
    flags = targetconfig.ConfigStack.top_or_none()
    return str(flags and [getattr(flags, name) for name in INHERITED if name not in explicit])


def _compile_each_kernel_once() -> None:
    """numba compiles it again for each set of its callers' flags, even for those that it does not inherit."""
    build, known = templates._OverloadFunctionTemplate._get_impl, dict[Any, Any]()

    def get_impl(template: Any, arguments: Any, keywords: Any) -> Any:
        key = type(template), tuple(arguments), tuple(keywords.items()), _inherited(template._jit_options)
        if key not in known:
            known[key] = build(template, arguments, keywords)
        return known[key]

    templates._OverloadFunctionTemplate._get_impl = get_impl


def _type_each_call_once() -> None:
    """numba tries every overload of `+` at each use."""
    functions: Any = types.Function
    resolve, known = functions.get_call_type, dict[Any, Any]()

    def get_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        if not (found := known.get(key := (function, tuple(arguments), tuple(dict(keywords).items()), _inherited()))):
            signature = resolve(function, context, arguments, keywords)
            found = known[key] = signature, function._impl_keys[signature.args]
        function._impl_keys[found[0].args] = found[1]
        return found[0]

    functions.get_call_type = get_call_type


def _skip_lifetimes() -> None:
    """numba finds when each variable dies after most passes. That matters only to what has its references counted."""
    run = postproc.PostProcessor.run

    def tidy(processor: Any, emit_dels: bool = False, **options: Any) -> None:
        function = processor.func_ir
        if emit_dels or function.is_generator:
            return run(processor, emit_dels, **options)
        function.blocks, function.generator_info = transforms.canonicalize_cfg(function.blocks), None
        function.variable_lifetime = postproc.VariableLifetime(function.blocks)  # which works when it is asked

    @cache
    def is_counted(kind: Any) -> bool:
        return bool(cpu_target.target_context.data_model_manager[kind].contains_nrt_meminfo())

    def if_counted(count: Any) -> Any:
        return lambda lower, kind, value: is_counted(kind) and count(lower, kind, value)

    postproc.PostProcessor.run = tidy
    lowering.Lower.incref, lowering.Lower.decref = map(if_counted, (lowering.Lower.incref, lowering.Lower.decref))


def _skip_reports() -> None:
    """Of timings and errors. A stage that fails here is compiled again by the parent."""
    colours: Any = type(errors.termcolor())
    colours._markup = lambda _scheme, text, *_colour, **_style: text
    event.broadcast = codegen.CPUCodegen._check_llvm_bugs = lambda _subject: None
    ir.Assign.__str__ = ir.Del.__str__ = lambda _statement: ""
    lowering.new_error_context = lambda *_message, **_details: nullcontext()
    ffi.lib._lock._cblist.clear()


def _skip_declarations() -> None:
    """numba builds a pipeline of passes for each function, even for one that is only declared."""
    optimise = codegen.CPUCodeLibrary._optimize_functions

    class Defined:
        def __init__(self, module: Any) -> None:
            self.functions = [function for function in module.functions if not function.is_declaration]

    def optimise_defined(library: Any, module: Any) -> None:
        module.data_layout = library._codegen._data_layout
        optimise(library, Defined(module))

    # Early versions build one for the whole module.
    if "llvm_module" not in inspect.signature(codegen.CPUCodegen._function_pass_manager).parameters:
        codegen.CPUCodeLibrary._optimize_functions = optimise_defined


def _variables_in(_statement: Any, value: Any) -> list[Any]:
    """numba's own search makes a call and a list for every field, of which most are names and places."""
    found = []
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else (value,):
        if isinstance(part, ir.Var):
            found.append(part)
        elif isinstance(part, HOLDERS):
            found += part.list_vars() if isinstance(part, ir.Inst) else _variables_in(None, part)
    return found
