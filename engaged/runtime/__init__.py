"""What runs the nodes: in processes around a hub, or all in one for replay."""
