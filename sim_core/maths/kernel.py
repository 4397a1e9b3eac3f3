"""The decorators for compiled functions. `linking` has the one for those that Python calls."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# With this variable set, an index outside a table stops the process. It is for work on the kernels.
CHECK_BOUNDS = bool(os.environ.get("GROUSER_CHECK_BOUNDS"))

# Fused multiply-add is the only liberty taken with floating point: the other fastmath flags remove NaN checks.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile a function as part of the stages that call it."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into each of its callers."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, forceinline=True, **OPTIONS)(function))
