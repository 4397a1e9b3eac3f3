"""Which of LLVM's passes run. numba optimises a function alone, then in its module, and again in every caller above it.

Here a kernel is only simplified, and all else is done once, in the stage that takes it in.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary


def _back_edges(function: Any) -> Iterator[Any]:
    """The branches that close its loops."""
    path, seen = {}, set()

    def enter(block: Any) -> None:
        ends = [*block.terminator.operands, *(target for _, target in getattr(block.terminator, "cases", ()))]
        ends.append(getattr(block.terminator, "default", None))
        path[block] = iter([end for end in ends if isinstance(end, ir.Block)])
        seen.add(block)

    enter(function.blocks[0])
    while path:
        if (target := next(path[block := next(reversed(path))], None)) is None:
            del path[block]
        elif target in path:
            yield block.terminator
        elif target not in seen:
            enter(target)


def _keep_loops_rolled(module: Any) -> None:
    """Unless their counts are constants. Most of ours go round too few times to repay unrolling."""
    for function in module.functions:
        for branch in _back_edges(function) if function.blocks else ():
            rule = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
            loop = ir.MDValue(module, [], name=str(len(module.metadata)))
            loop.operands = loop, rule
            branch.set_metadata("llvm.loop", loop)


class Library(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        _keep_loops_rolled(module)
        super().add_ir_module(module)


class _KernelLibrary(Library):
    def _optimize_final_module(self) -> None:
        pass


class KernelPipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
