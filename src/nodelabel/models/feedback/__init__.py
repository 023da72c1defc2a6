"""Iterated classification: neighbours' predictions are fed back for a few rounds."""
