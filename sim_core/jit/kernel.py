"""The decorators for compiled functions. `stages` has the one for those that Python calls."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import register_jitable

from sim_core.jit.passes import KernelPipeline

Function = TypeVar("Function", bound=Callable[..., Any])

CHECK_BOUNDS = bool(os.environ.get("GROUSER_CHECK_BOUNDS"))  # of the engine's own indices; users' are always checked

# Fused multiply-add is the only liberty taken with floating point: the other fastmath flags remove NaN checks.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelPipeline,
}


def is_engine(function: Callable[..., Any]) -> bool:
    return function.__module__.startswith("sim_core.")


def options_for(function: Callable[..., Any]) -> dict[str, Any]:
    return OPTIONS | {"boundscheck": CHECK_BOUNDS or not is_engine(function)}


def _compiled(function: Function, **options: Any) -> Function:
    vars(function)["kernel_options"] = options
    return cast(Function, register_jitable(**options_for(function), **options)(function))


def kernel(function: Function) -> Function:
    """Compile a function as part of the compiled code that calls it. Python can still call it, uncompiled."""
    return _compiled(function)


def inline(function: Function) -> Function:
    """As `kernel`, for a small function that is copied into each of its callers."""
    return _compiled(function, forceinline=True)
