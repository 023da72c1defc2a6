"""Whole jobs, from a user's tables to labels, summaries, saved models and reports."""
