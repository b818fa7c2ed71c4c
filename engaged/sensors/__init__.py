"""Devices, each turned into a stream of sensor messages."""
