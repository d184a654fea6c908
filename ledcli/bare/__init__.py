"""Bare sensor data: dumps, one-channel pictures, arrays and FITS files."""
