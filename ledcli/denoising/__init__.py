"""Denoising photos: the pipeline, the choice of model, batches and output files."""
