"""Plumbing that knows nothing of graphs: files, memory, signals, hashing and rules for settings."""
