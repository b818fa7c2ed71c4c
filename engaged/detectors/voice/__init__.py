"""Backchannels, laughter and interruptions, heard under the robot's own voice."""
