"""Tells a conversational robot, as it speaks, whether its listener is engaged."""

__version__ = "0.1.0"
