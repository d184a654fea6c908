"""What calibration and pre-training share: the loop, losses, random numbers and simulated noise."""
