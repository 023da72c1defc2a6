"""Several tables that refer to each other: their keys and links, and the reading of their rows."""
