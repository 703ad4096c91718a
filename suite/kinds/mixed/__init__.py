"""Models with random effects: independent rows, given normal effects that their groups share."""
