"""Words what went wrong in a plug-in's code, in one line with its place."""

import dis
import os
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sim_core.description.errors import DescriptionError

NO_RETURN = "it must set the fields of its last argument, and return nothing"
_ADVICE = {  # by what numba says
    r"No conversion from .* to none": NO_RETURN,
    r"Untyped global name '(\w+)'": r"mark `\1` with @kernel if it is your own function; a kernel can call no other",
    r"Invalid use of getiter with parameters \(Table|function (?:sum|min|max|zip)>.*\(Table": (
        "go through a list by its indices, with `range(len(...))`"
    ),
    r"Cannot unify Vec3": "write all of a vector's parts as floats, as in Vec3(0.0, 0.0, 1.0)",
    r"Cannot cast (.*?) to (Vec3|Mat3)": r"a \2 is wanted here, not \1",
    r"matmul\(Mat3.*?\), Mat3": "multiply two matrices with `compose`",
    r"of function Function\(<function (\w+) at .*?>>> \w+(\(.*?\)) There": r"`\1` cannot be called with \2",
    r"of function Function\(<built-in function (\w+)>.*?>>> \w+(\(.*?\)) There": r"there is no `\1` for \2",
}


def line_of(function: Callable[..., Any]) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


def blamed_line(error: BaseException, otherwise: str) -> str:
    """The innermost line that an exception came through, of the files in the folder of `otherwise` if it has one."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}"
    lines = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(error.__traceback__)][::-1]
    if folder := os.path.dirname(otherwise):
        return next((line for line in lines if os.path.dirname(line) == folder), otherwise)
    return next((line for line in lines if not re.search("^<|/(importlib|sim_core)/", line)), otherwise)


@contextmanager
def blaming(entry: Callable[..., Any]) -> Iterator[None]:
    """For a plug-in's code that runs while a world is being built."""
    try:
        yield
    except DescriptionError:
        raise
    except Exception as error:
        raise DescriptionError(f"{blamed_line(error, line_of(entry))}: {type(error).__name__}: {error}") from None


def compile_fault(error: Exception, function: Callable[..., Any], keys: str) -> str:
    """numba nests a report for each call on the way to the fault. The innermost has the cause and its line."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    report = text.rpartition("Failed in nopython mode pipeline")[2].partition("\n")[2] or text
    cause = " ".join(report.strip().partition("\n\n")[0].partition("During:")[0].split())[:400]
    advice = _ADVICE | {
        rf"Unknown attribute '(\w+)' of type {keys}\b": r"self.\1 is no key that a kernel can use: a float, int, bool, "
        "Vec3, Mat3 or JointName, or a list of one"
    }
    for pattern, words in advice.items():
        if found := re.search(pattern, " ".join(report.split())):
            cause = found.expand(words)
            break
    place = r'(?:File "|\bat )([^"\n]+\.py)(?:", line | \()(\d+)'
    places = re.findall(place, report) + re.findall(place, text)
    theirs = [f"{os.path.abspath(file)}:{line}" for file, line in places if not re.search("/(sim_core|numba)/", file)]
    if unknown := re.search(r"name '(\w+)' is not defined", cause):  # for which numba gives no line
        code, uses = (
            function.__code__,
            [each.offset for each in dis.get_instructions(function) if each.argval == unknown[1]],
        )
        theirs += [
            f"{code.co_filename}:{line}" for start, end, line in code.co_lines() for at in uses if start <= at < end
        ]
    return f"{theirs[0] if theirs else line_of(function)}: {function.__qualname__} does not compile: {cause}"
