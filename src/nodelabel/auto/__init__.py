"""The automatic choice: cross-validates several models, and blends the useful ones."""
