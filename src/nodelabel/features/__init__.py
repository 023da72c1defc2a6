"""Encodes a table's columns as one feature matrix, the same way in training and afterwards."""
