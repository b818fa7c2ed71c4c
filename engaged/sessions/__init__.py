"""Recorded sessions, and the files of other tools."""
