"""A user's score function, in a process of its own, so that nothing it does can stop a run."""
