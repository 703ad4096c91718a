"""Partial and conditional likelihoods: Cox regression and the conditional logit."""
