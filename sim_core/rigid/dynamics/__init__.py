"""Kinematics, inertia, motors and integration in generalized coordinates."""
