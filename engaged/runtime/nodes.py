"""The nodes of the service. Each is imported on demand, so a worker loads only its own."""

from importlib import import_module

from engaged.config import Config
from engaged.node import Node

NODES = {
    "voice": "engaged.detectors.voice.node:VoiceNode",
    "nod": "engaged.detectors.nod.node:NodNode",
    "gaze": "engaged.detectors.gaze:GazeNode",
    "engagement": "engaged.engagement.node:EngagementNode",
    "attention": "engaged.extensions.attention.node:AttentionNode",
    "hesitation": "engaged.extensions.hesitation.node:HesitationNode",
    "motion": "engaged.extensions.motion.node:MotionNode",
}


def node_names(config: Config) -> list[str]:
    """A node with a setting `enabled` runs only when that is true."""
    return [name for name in NODES if getattr(getattr(config, name), "enabled", True)]


def build_node(name: str, config: Config) -> Node:
    module, _, class_name = NODES[name].partition(":")
    node: Node = getattr(import_module(module), class_name)(config)
    return node
