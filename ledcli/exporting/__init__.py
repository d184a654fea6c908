"""The network for other people's pipelines."""
