"""Models hold the maths. They reach an engine only through `nodelabel.engines.base`."""
