"""A contact's constraint: a stiff one-sided spring, and a tangential spring that slips at the friction limit.

The limit is the friction coefficient times the last step's normal impulse, which keeps the cost convex without
lifting a sliding body off the surface.
"""

import math

from sim_core.constraints.islands import body_of
from sim_core.constraints.rows import add_constraint, add_term, approach_velocity, spring_gain
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.linking import stage
from sim_core.maths.spatial import at_point
from sim_core.maths.vectors import Mat3, Vec3, cross, dot, into, perpendicular, square
from sim_core.model.model import NONE, Model
from sim_core.model.problem import Constraint
from sim_core.model.shapes import GROUND, Contact, Contacts
from sim_core.model.workspace import OK, TERMS_FULL, Workspace


@inline
def _same_pair(contacts: Contacts, index: int, other: Contact) -> bool:
    if index >= contacts.count:
        return False
    return contacts.items[index].first == other.first and contacts.items[index].second == other.second


@inline
def _pair_end(contacts: Contacts, start: int) -> int:
    end = start + 1
    while _same_pair(contacts, end, contacts.items[start]):
        end += 1
    return end


@stage
def inherit_impulses(earlier: Contacts, work: Workspace) -> None:
    """Hand each of the last step's impulses to the nearest new contact of the same pair, so that none is lost."""
    contacts = work.contacts
    for shape in range(len(work.earlier_contact)):
        work.earlier_contact[shape] = NONE
    start = 0
    while start < earlier.count:
        work.next_pair[start] = work.earlier_contact[earlier.items[start].first]
        work.earlier_contact[earlier.items[start].first] = start
        start = _pair_end(earlier, start)
    start = 0
    while start < contacts.count:
        end, pair = _pair_end(contacts, start), contacts.items[start]
        index = work.earlier_contact[pair.first]
        while index != NONE and earlier.items[index].second != pair.second:
            index = work.next_pair[index]
        while index != NONE and _same_pair(earlier, index, pair):
            old, heir = earlier.items[index], pair
            for candidate in range(start + 1, end):
                if square(contacts.items[candidate].point - old.point) < square(heir.point - old.point):
                    heir = contacts.items[candidate]
            heir.normal_impulse += old.normal_impulse
            heir.friction_impulse += old.friction_impulse
            index += 1
        start = end


@inline
def _frame(normal: Vec3) -> Mat3:
    tangent = perpendicular(normal)
    return Mat3(normal, tangent, cross(normal, tangent))


@inline
def _add_jacobian(model: Model, contact: Contact, frame: Mat3, constraint: Constraint, work: Workspace) -> None:
    """Walk from both bodies towards the world. Freedoms that they share move both alike, and drop out."""
    first_body, second_body = body_of(model, contact.first), body_of(model, contact.second)
    first, second = model.bodies[first_body].last_freedom, model.bodies[second_body].last_freedom
    first_offset = contact.point - work.kinematics.bodies[first_body].reference
    second_offset = contact.point - work.kinematics.bodies[second_body].reference
    unknowns, motions, freedoms = work.islands.unknowns, work.kinematics.motions, model.freedoms
    while first != second:
        if second == NONE or (first != NONE and unknowns[first] < unknowns[second]):
            add_term(work.problem, constraint, unknowns[first], into(frame, at_point(motions[first], first_offset)))
            first = freedoms[first].parent
        else:
            add_term(work.problem, constraint, unknowns[second], -into(frame, at_point(motions[second], second_offset)))
            second = freedoms[second].parent


@kernel
def add_contacts(model: Model, tree: int, work: Workspace) -> int:
    problem, timestep = work.problem, model.timestep
    gain = spring_gain(model.contact_stiffness, timestep)
    link = work.islands.contacts[tree]
    while link != NONE:
        if problem.term_count + problem.size > len(problem.terms):
            return TERMS_FULL
        contact = work.contacts.items[work.islands.edges[link].item]
        link = work.islands.edges[link].next
        other = model.ground.friction if contact.second == GROUND else model.shapes[contact.second].friction
        frame, held = _frame(contact.normal), contact.friction_impulse
        constraint = add_constraint(problem, 0.0, gain, 0.0, math.inf)
        push = gain * approach_velocity(contact.distance, timestep)
        constraint.bias = Vec3(push, dot(frame.y, held), dot(frame.z, held))
        constraint.tangent_gain = timestep * timestep * model.contact_stiffness
        constraint.tangent_limit = min(model.shapes[contact.first].friction, other) * contact.normal_impulse
        _add_jacobian(model, contact, frame, constraint, work)
    return OK


@kernel
def read_contacts(tree: int, row: int, work: Workspace) -> int:
    """Take the impulses of a tree's contacts from the problem's constraints at `row`. Returns the row after them."""
    link = work.islands.contacts[tree]
    while link != NONE:
        contact = work.contacts.items[work.islands.edges[link].item]
        link = work.islands.edges[link].next
        impulse = work.problem.constraints[row].impulse
        contact.normal_impulse = impulse.x
        contact.friction_impulse = _frame(contact.normal) @ Vec3(0.0, impulse.y, impulse.z)
        row += 1
    return row
