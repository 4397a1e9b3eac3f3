"""Each use of CPython's and numpy's C interfaces, with no world, so that another version can be tried in seconds."""

import gc
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from sim_core.jit import direct as c
from sim_core.jit.addresses import start_of
from sim_core.jit.structs import Struct, Table


class Scratch(Struct):
    values: Table[float]
    kind: int
    name: int


@dataclass(frozen=True)
class Box:
    content: object


@c.direct(None)
def as_rows(scratch: Scratch, numbers: c.PyObject, rows: c.PyObject) -> c.PyObject:
    count = c.count_in(rows)
    if count < 0 or not c.read_numbers(numbers, scratch.values, 0, 4, 1e30):
        return c.declined()
    if count == 0:
        return c.vector_of(start_of(scratch.values), 4)
    return c.matrix_of(scratch.values, count, 4 // count)


@c.direct(None)
def boxed(scratch: Scratch, numbers: c.PyObject, counts: c.PyObject, finish: c.PyObject) -> c.PyObject:
    was_collecting, boxes = c.stop_collecting(), c.new_dict()
    place, name, number = c.next_item(numbers, 0)
    while name != 0:
        count, box = c.number_of(name, counts), c.new_instance(scratch.kind)
        content = c.new_float(c.number_in(number)) if count < 0 else c.new_int(count + 1)
        c.set_attribute(box, scratch.name, content)
        c.set_item(boxes, name, box)
        c.drop(content)
        c.drop(box)
        place, name, number = c.next_item(numbers, place)
    c.resume_collecting(was_collecting)
    return c.hand_to(finish, boxes)


@pytest.fixture
def scratch():
    struct = Scratch(values=Table(float, 4), kind=id(Box), name=id(sys.intern("content")))
    yield c.memory_of(struct)  # the struct must outlive this, since it keeps the table


def test_sequences_are_read_and_arrays_made(scratch):
    values = [1.0, -1, np.float64(0.5), 2**40]
    for given in (values, tuple(values), np.array(values, "f4"), np.repeat(values[::-1], 2)[::-2]):
        assert as_rows.entry(scratch, given, 0).tolist() == values
        assert as_rows.entry(scratch, given, 2).tolist() == [values[:2], values[2:]]
    for wrong in (values[:3], [0, 0, 0, 10**400], [0, 0, 0, None], np.ones((4, 1)), np.ones(4, ">f8"), "1234"):
        assert as_rows.entry(scratch, wrong, 0) is NotImplemented
    assert all(as_rows.entry(scratch, values, wrong) is NotImplemented for wrong in (-1, 2**70, 2.0, True))


def test_dicts_are_read_and_instances_made_with_no_reference_kept(scratch):
    numbers, counts = {"a": 1.5, np.str_("b"): 0.0, "c": -7}, {"b": 2**40}
    boxes = boxed.entry(scratch, numbers, counts, lambda boxes: boxes)
    assert boxes == {"a": Box(1.5), "b": Box(2**40 + 1), "c": Box(-7.0)} and gc.isenabled()
    copy = {name: Box(box.content + 1) for name, box in boxes.items()}
    assert sys.getrefcount(boxes) == sys.getrefcount(copy) and sys.getrefcount(boxes["a"]) == sys.getrefcount(copy["a"])
    with pytest.raises(TypeError, match="dict"):
        boxed.entry(scratch, numbers, counts, float)
