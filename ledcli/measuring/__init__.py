"""Telling a sensor's gain and read noise from ordinary photos."""
