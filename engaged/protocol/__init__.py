"""The public contract: what travels on the bus and on the control socket."""
