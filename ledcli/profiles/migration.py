"""Profiles of earlier format versions, as the current one would have written them."""

from dataclasses import replace

from ledcli.model.checkpoint import Checkpoint

BASES_OF_VERSION_1 = {"23b160975a3e": "unet", "8f347bfdd497": "unet-fast"}  # by lineage


def migrated(checkpoint: Checkpoint) -> Checkpoint:
    """The file itself is never rewritten. Raises KeyError or TypeError if it is no profile."""
    if checkpoint.version > 1:
        return checkpoint
    patterns = checkpoint.facts["dark_patterns"]
    facts = {
        "coverage": [{"iso": p["iso"], "noise": p["noise"], "has_pattern": True} for p in patterns],
        "dark_patterns": [pattern | {"span": None, "margin": None} for pattern in patterns],
        "base": BASES_OF_VERSION_1.get(checkpoint.lineage),
        "yields_to": None,
    }
    return replace(checkpoint, facts=checkpoint.facts | facts, version=2)
