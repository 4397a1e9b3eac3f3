"""How many lanes the kernels are compiled for."""

import os

import numba
from numba.core.codegen import get_host_cpu_features

WIDTHS = ("4", "8", "16")


def width_for(features: str, forced: str = "") -> int:
    """The singles in one vector register, given LLVM's list of a processor's features.

    AVX-512 gets eight too: a wheel's few dozen cells fill sixteen badly, and many processors slow their clocks for it.
    """
    if forced and forced not in WIDTHS:
        raise ValueError(f"GROUSER_LANES is {forced!r}: make it one of {', '.join(WIDTHS)}, or unset it")
    return int(forced) if forced else 8 if "+avx2" in features.split(",") else 4


WIDTH = width_for(
    get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES,
    os.environ.get("GROUSER_LANES", "").strip(),
)
