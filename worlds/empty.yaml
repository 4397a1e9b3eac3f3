# Level, rigid ground with no robot on it: the default of world.launch.py.
sdf: empty.sdf
