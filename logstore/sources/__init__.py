"""Finding files, reading them wherever they lie, and decoding them."""
