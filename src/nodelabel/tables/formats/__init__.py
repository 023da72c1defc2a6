"""A reader for each family of formats. `signatures` tells which one a file needs."""
