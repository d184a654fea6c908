"""Training a base model on photos and virtual cameras."""
