"""Nodes that turn sensor messages into events and behavior probabilities."""
