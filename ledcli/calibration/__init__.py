"""From pairs to a camera profile: the dark pattern, CSA^T, OMNR, and their proof on held-back tiles."""
