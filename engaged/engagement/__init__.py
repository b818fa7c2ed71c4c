"""The latent character model, and the node that applies it."""
