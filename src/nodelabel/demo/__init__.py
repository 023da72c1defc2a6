"""Small synthetic data, generated on the spot so that the demos need no network."""

from nodelabel.demo.papers import synthetic_papers
from nodelabel.demo.shop import synthetic_shop

__all__ = ["synthetic_papers", "synthetic_shop"]
