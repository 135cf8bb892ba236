"""Trains the segmenter's network: on many birds for the weights that ship, and then on one."""
