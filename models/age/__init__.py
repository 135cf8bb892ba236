"""Predicted age: its regression on the latent, and the test of whether it means anything."""
