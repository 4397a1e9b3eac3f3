"""Matches names against a request's regular expression.

`re` keeps the GIL, and may backtrack for years, so all but a simple expression is run in a process of its own.
"""

import json
import re
import subprocess
import sys
from collections.abc import Collection

from sim_ros.control.clock import failed

# The classes of POSIX's expressions, as far as names can hold their characters.
CLASSES = {"alpha": "A-Za-z", "digit": "0-9", "alnum": "A-Za-z0-9", "upper": "A-Z", "lower": "a-z", "space": r"\s"}
MOST_REPEATS = 2  # in a simple expression, which also has no group
PATIENCE = 5.0  # s
PROGRAM = """import json, re, sys
pattern, *names = json.load(sys.stdin)
json.dump([name for name in names if re.search(pattern, name)], sys.stdout)"""


def matching(pattern: str, names: Collection[str]) -> set[str]:
    try:
        expression = re.compile(re.sub(r"\[:(\w+):]", lambda found: CLASSES[found[1]], pattern))
    except (KeyError, OverflowError, re.error) as error:
        raise failed(f"the filter {pattern!r} is not a regular expression: {error}") from None
    if "(" not in pattern and sum(map(pattern.count, "*+?{")) <= MOST_REPEATS:
        return set(filter(expression.search, names))
    command, given = [sys.executable, "-I", "-S", "-c", PROGRAM], json.dumps([expression.pattern, *names])
    try:
        done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=PATIENCE, check=True)
    except subprocess.TimeoutExpired:
        raise failed(f"the filter {pattern!r} took more than {PATIENCE:g} s; give a simpler one") from None
    return set(json.loads(done.stdout))
