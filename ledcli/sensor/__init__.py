"""What a sensor adds to a picture: random noise, a ceiling and a dark pattern."""
