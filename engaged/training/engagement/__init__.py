"""Fitting, evaluating and explaining the latent character model. None of it needs torch."""
