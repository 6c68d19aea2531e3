"""Data files, and the encodings between users' values and units."""
