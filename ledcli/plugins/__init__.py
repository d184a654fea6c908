"""led inside other programs."""
