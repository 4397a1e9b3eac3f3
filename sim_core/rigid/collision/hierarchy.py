"""A bounding volume hierarchy, laid out so that a walk needs no stack."""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import Vec3, dot, maximum, minimum
from sim_core.rigid.model.shapes import Hierarchy, Node

FAR = Vec3(math.inf, math.inf, math.inf)


@inline
def overlap(low: Vec3, high: Vec3, other_low: Vec3, other_high: Vec3) -> bool:
    before, after = other_high - low, high - other_low
    return min(before.x, before.y, before.z, after.x, after.y, after.z) >= 0.0


@inline
def past(hierarchy: Hierarchy, node: int) -> int:
    """The node after a subtree."""
    return node + 2 * hierarchy.nodes[node].size - 1


@inline
def next_overlap(hierarchy: Hierarchy, node: int, low: Vec3, high: Vec3) -> int:
    """The first leaf from `node` on that overlaps a box, or the number of nodes."""
    nodes = hierarchy.nodes
    while node < len(nodes):
        if not overlap(low, high, nodes[node].low, nodes[node].high):
            node = past(hierarchy, node)
        elif nodes[node].size == 1:
            break
        else:
            node += 1
    return node


@inline
def item_at(hierarchy: Hierarchy, leaf: int) -> int:
    return hierarchy.order[hierarchy.nodes[leaf].start]


@inline
def _split(hierarchy: Hierarchy, node: Node) -> int:
    """Bound a node, and part its items midway along their longest spread. Returns the first part's size."""
    boxes, order, end = hierarchy.boxes, hierarchy.order, node.start + node.size
    low, high, least, most = FAR, -FAR, FAR, -FAR
    for place in range(node.start, end):
        box = boxes[order[place]]
        low, high = minimum(low, box.low), maximum(high, box.high)
        least, most = minimum(least, box.low + box.high), maximum(most, box.low + box.high)
    node.low, node.high = low, high
    x, y, z = most - least
    axis = Vec3(1.0, 0.0, 0.0) if x >= max(y, z) else (Vec3(0.0, 1.0, 0.0) if y >= z else Vec3(0.0, 0.0, 1.0))
    middle, boundary = 0.5 * dot(least + most, axis), node.start
    for place in range(node.start, end):
        if dot(boxes[order[place]].low + boxes[order[place]].high, axis) < middle:
            order[place], order[boundary] = order[boundary], order[place]
            boundary += 1
    return boundary - node.start if node.start < boundary < end else node.size // 2


@stage
def build_hierarchy(hierarchy: Hierarchy) -> None:
    nodes = hierarchy.nodes
    nodes[0].start, nodes[0].size = 0, len(hierarchy.order)
    for index in range(len(nodes)):
        node = nodes[index]
        size = _split(hierarchy, node)
        if node.size > 1:
            nodes[index + 1].start, nodes[index + 1].size = node.start, size
            nodes[index + 2 * size].start, nodes[index + 2 * size].size = node.start + size, node.size - size
