"""Carries what contacts remember from one step to the next."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import ZERO, square
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import Contact, Contacts
from sim_core.rigid.model.workspace import Workspace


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
        for index in range(start, end):
            fresh = contacts.items[index]
            fresh.normal_impulse, fresh.friction_impulse, fresh.torque_impulse, fresh.spring = 0.0, ZERO, ZERO, ZERO
            fresh.sliding, fresh.siblings = False, end - start
        index = work.earlier_contact[pair.first]
        while index != NONE and earlier.items[index].second != pair.second:
            index = work.next_pair[index]
        while index != NONE and _same_pair(earlier, index, pair):
            old, heir = earlier.items[index], pair
            for candidate in range(start + 1, end):
                if square(contacts.items[candidate].point - old.point) < square(heir.point - old.point):
                    heir = contacts.items[candidate]
            if not old.bounced:  # a bounce has had its friction already
                heir.normal_impulse += old.normal_impulse
                heir.friction_impulse += old.friction_impulse
                heir.torque_impulse += old.torque_impulse
                heir.spring += old.spring
                heir.sliding = old.sliding
            index += 1
        start = end
