"""A package for each kind of model. Only `likelihood.registry` imports them."""
