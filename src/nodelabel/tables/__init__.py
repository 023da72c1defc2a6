"""From users' files and frames to ids, labels, columns and a graph, and back to a table."""
