"""Optimized simple graph convolution, and two representations of its embedding."""
