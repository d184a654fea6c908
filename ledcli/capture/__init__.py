"""The calibration shoot: planning it, pairing its files and checking them."""
