"""Whether an experiment is happening as planned, judged from its events alone."""
