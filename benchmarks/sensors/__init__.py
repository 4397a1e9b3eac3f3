"""Pictures and checks of the sensors."""
