"""Finds where sounds begin and end: samples -> band levels -> a causal network -> edges.

Every step uses only sums and products in a fixed order, so that each processor, at any block size,
finds the very same edges.
"""
