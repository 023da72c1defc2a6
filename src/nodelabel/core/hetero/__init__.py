"""Graphs with several kinds of nodes and edges, and with columns on the edges."""
