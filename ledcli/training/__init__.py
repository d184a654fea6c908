"""Simulated noise, training batches and the one training loop."""
