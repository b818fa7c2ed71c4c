"""Training and evaluating the voice gate and the utterance labeller."""
