"""The tasks that are shipped."""

from .cart_pole import CartPole
from .quadruped import Quadruped
from .rover import Rover

__all__ = ["CartPole", "Quadruped", "Rover"]
