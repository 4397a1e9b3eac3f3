"""A module for each type of sensor, with its plain data, its keys in a world file and its reader of SDF.

`catalogue` finds the modules by itself, so a new type is listed nowhere.
"""
