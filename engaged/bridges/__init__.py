"""Bridges to other robot software."""
