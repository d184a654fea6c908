"""One picture that shows what several looks would make of a photo."""
