"""A world's force elements and controllers, each bound to its link, joint and command."""

from dataclasses import dataclass, field

from sim_core.assembly.binding import Binding
from sim_core.assembly.index import RobotIndex
from sim_core.description import data
from sim_core.description.geometry.spatial import transform
from sim_core.jit.structs import Struct
from sim_core.maths.vectors import IDENTITY
from sim_core.rigid.forces.builtin import builtin_forces
from sim_core.rigid.forces.elements import Force
from sim_core.rigid.model.elements import Attachment, ForceElement, ForceLoad, Hook, Plugin, Site
from sim_core.rigid.model.ground import Ground
from sim_core.rigid.model.model import NONE
from sim_core.rigid.sampling.noise import stream_of


@dataclass
class Elements:
    world: data.World
    ground: Ground
    command_count: int  # the joints' come first
    forces: list[ForceElement] = field(default_factory=list)
    controllers: list[Hook] = field(default_factory=list)
    bindings: list[Binding] = field(default_factory=list)  # by their elements' numbers

    def add_commands(self, count: int) -> int:
        """Returns the first."""
        self.command_count += count
        return self.command_count - count

    def add_forces(self, entity: data.Robot | data.Object, index: RobotIndex) -> None:
        for force, place in builtin_forces(entity, self.world.timestep):
            self._add_force(force, place, entity, index)

    def bind(
        self, plugin: Plugin, entity: str | None, name: str, given: Struct, result: Struct, rate: float | None
    ) -> Binding:
        calls = 1.0 if rate is None else min(rate * self.world.timestep, 1.0)
        self.bindings.append(Binding(plugin, entity, name, len(self.bindings), given, result, calls))
        return self.bindings[-1]

    def attach(self, place: data.Plugin, entity: data.Robot | data.Object, index: RobotIndex) -> Attachment:
        """To the link that is named, or else to the joint's child, or else to the root."""
        link = entity.name
        if isinstance(entity, data.Robot):
            link = place.link or next((j.child for j in entity.joints if j.name == place.joint), entity.root)
        period = self.world.timestep if place.rate is None else max(1.0 / place.rate, self.world.timestep)
        site = Site(period=period, air_density=self.world.air_density, relief=self.ground.relief)
        site.stream = stream_of(self.world.seed, entity.name, place.name)
        return Attachment(
            link=index.links[link],
            position=place.position,
            rotation=transform((0, 0, 0), place.rpy)[:3, :3].T if any(place.rpy) else IDENTITY,
            joint=index.joints[place.joint] if place.joint else NONE,
            command=NONE,
            site=site,
        )

    def _add_force(self, force: Force, place: data.Plugin, entity: data.Robot | data.Object, index: RobotIndex) -> None:
        attachment, load = self.attach(place, entity, index), ForceLoad()
        if force.commanded:
            attachment.command = index.commands[place.name] = self.add_commands(1)
        binding = self.bind(force, entity.name, place.name, attachment.site, load, place.rate)
        if binding.element.calls_per_step < 1.0:
            binding.keep("load", load)
        self.forces.append(ForceElement(element=binding.element, attachment=attachment, load=load))
