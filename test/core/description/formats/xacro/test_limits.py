import sys

import pytest

from sim_core.description.errors import ParseError


def doubling(first, double, times=40):
    return [first, *(double.format(this=f"m{n + 1}", last=f"m{n}") for n in range(times))]


def chain(urdf, length, extra=""):
    links = [urdf.link(f"l{n}", shape='<sphere radius="0.05"/>') for n in range(length)]
    joints = [
        urdf.joint(f"j{n}", f"l{n}", f"l{n + 1}", xyz="0.1 0 0", extra=extra.format(n - 1) if n else "")
        for n in range(length - 1)
    ]
    return urdf.robot(*links, *joints)


PAST_A_LIMIT = {
    "larger than the limit of 16 MB": lambda: [" " * 2**24],
    "nest more than 64 deep": lambda: ["<a>" * 64, "</a>" * 64],
    "elements nest more than 64": lambda: ["<a>" * 100_000, "</a>" * 100_000],
    "more than the limit of 200,000 elements": lambda: ["<a/>" * 200_000],
    "includes nest more than 32 deep": lambda: ['<xacro:include filename="robot.urdf"/>'],
    "macros nest more than 300 deep": lambda: ['<xacro:macro name="m"><a><xacro:m/></a></xacro:macro><xacro:m/>'],
    "more than 50,000 elements": lambda: [
        *doubling(
            f'<xacro:macro name="m0">{"<a/>" * 20}</xacro:macro>',
            '<xacro:macro name="{this}"><xacro:{last}/><xacro:{last}/></xacro:macro>',
        ),
        "<xacro:m40/>",
    ],
    "more than 32,000,000 characters": lambda: [
        *doubling(
            '<xacro:property name="m0" value="x"/>', '<xacro:property name="{this}" value="${{{last}}}${{{last}}}"/>'
        ),
        '<link name="${m40}"/>',
    ],
    "more than 10,000 bits": lambda: ['<link name="${9**9**9}"/>'],
    "a number of more than": lambda: ['<link name="${1 &lt;&lt; 10**11}"/>'],
    "more than 1,000,000 items": lambda: ['<link name="${len(10**11 * [0])}"/>'],
    "come to more than 32,000,000": lambda: ['<link name="${python.sum(python.range(10**12))}"/>'],
    "32,000,000 characters": lambda: [
        '<xacro:property name="r" value="${python.range(10**6)}"/><link name="${[0 for a in r for b in r if 0]}"/>'
    ],
}


@pytest.mark.parametrize("expected", PAST_A_LIMIT)
def test_a_description_past_a_limit_is_refused_by_that_limit_and_the_next_one_loads(urdf, read_robot, expected):
    stack = sys.getrecursionlimit()
    with pytest.raises(ParseError, match=expected):
        read_robot(urdf.robot(*PAST_A_LIMIT[expected]()))
    assert sys.getrecursionlimit() == stack
    assert read_robot(urdf.robot(urdf.link("hull", "${3 + 4}"))).links[0].inertial.mass == 7


def test_an_expression_within_the_limits_keeps_its_meaning(urdf, read_robot):
    mass = "${-2**2 * -(1 + 2) + 2**-1 + python.sum([a * n for a in python.range(3)]) + len('ab' * 2) + 1**(10**9)}"
    (hull,) = read_robot(
        urdf.robot('<xacro:property name="n" value="${1 &lt;&lt; 1}"/>', urdf.link("hull", mass))
    ).links
    assert hull.inertial.mass == 12 + 0.5 + 6 + 4 + 1


def test_a_macro_may_loop_almost_to_the_limit(urdf, read_robot):
    part = urdf.link("l${n}") + urdf.joint("j${n}", "l${n - 1}", "l${n}", "fixed")
    body = f'<xacro:if value="${{n}}">{part}<xacro:m n="${{n - 1}}"/></xacro:if>'
    loop = f'<xacro:macro name="m" params="n">{body}</xacro:macro>'
    assert len(read_robot(urdf.robot(urdf.link("l0"), loop, '<xacro:m n="299"/>')).links) == 300


def test_the_longest_chain_loads_with_each_effort_sized_by_its_tip(urdf, read_robot, refusal):
    robot = read_robot(chain(urdf, 1000, '<mimic joint="j{}"/>'))
    reaches = [0.1 * (998 - n) + 0.05 for n in range(999)]
    assert [joint.effort_limit for joint in robot.joints] == pytest.approx([2 * 1000 * 9.81 * r for r in reaches], 1e-3)
    assert "has 1001 links; a robot has from 1 to 1000" in refusal(read_robot, chain(urdf, 1001))
