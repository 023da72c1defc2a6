"""Models on neighbourhood aggregates, for graphs where neighbours need not be alike."""
