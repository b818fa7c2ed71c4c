"""Training and evaluating the generator of listener motion."""
