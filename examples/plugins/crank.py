"""A controller: a switch and a slider that turn one joint. It is the smallest example of a plug-in's inputs."""

from sim_core.api.plugins import Controller, JointName, command_velocity, kernel, slider, switch


class Crank(Controller):
    on_demand = True

    crank: JointName
    turn: bool = switch("Drives the crank round. While it is off, the crank swings freely.")
    speed: float = slider(4.0, -12.0, 12.0, "rad/s")

    @kernel
    def update(self, state, robot, commands):
        if self.turn:
            command_velocity(commands, self.crank, self.speed)
