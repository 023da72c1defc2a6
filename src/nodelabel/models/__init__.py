"""Models hold the maths. They get an engine by name, and know only its seam, `engines.base`."""
