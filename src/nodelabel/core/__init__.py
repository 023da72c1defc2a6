"""The checked forms of graphs, features and labels, and the arithmetic that all models share."""
