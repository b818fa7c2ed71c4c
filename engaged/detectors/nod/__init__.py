"""Nods and shakes, found by an LSTM in the angles of each head."""
