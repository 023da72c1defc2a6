"""Tells what kind of target a column of labels is, and reads it as that."""
