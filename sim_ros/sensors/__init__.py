"""Sensors' topics. The module of each type has `channels(sensor, frame) -> list[Channel]`."""
