"""Helpers that several test modules share."""

import numpy as np

import suite
from suite.design import common_rows
from suite.likelihood.registry import bind


def bound(model, data):
    return bind("m", model, common_rows(suite.Study({"m": model}, data)))


def assert_derivatives_match_differences(likelihood, theta=None):
    if theta is None:
        theta = likelihood.starts[0] + 0.05 * np.random.default_rng(0).normal(size=likelihood.size)
    steps = 1e-5 * np.eye(len(theta))
    centre, up, down = (likelihood.evaluate(x) for x in (theta[None], theta + steps, theta - steps))
    assert np.isfinite(centre.value[0])
    size = np.abs(centre.hessian).max()
    np.testing.assert_allclose(centre.gradient[0], (up.value - down.value) / 2e-5, atol=1e-6 * size)
    np.testing.assert_allclose(
        centre.hessian[0], (up.gradient - down.gradient) / 2e-5, atol=1e-5 * size
    )
