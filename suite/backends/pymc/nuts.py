"""PyMC's NUTS on a density that is given as a function."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.op import Op

from suite.backends.pymc.climbing import Differentiable
from suite.backends.pymc.model import pytensor_settings
from suite.numerics import Array, Tensor


def nuts(
    density: Differentiable, draws: int, acceptance: float, start: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A chain on a roughly standard normal density, and whether each draw followed a divergence."""
    with pytensor_settings(), pm.Model(model=None):
        z = pm.Flat("z", shape=(len(start),))
        pm.Potential("density", _DensityOp(density).make_node(z).outputs[0])
        trace = pm.sample(
            draws,
            tune=max(300, draws // 3),
            chains=1,
            cores=1,
            step=pm.NUTS(target_accept=acceptance, max_treedepth=8),
            initvals={"z": start},
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
            nuts_sampler="pymc",
            blas_cores=None,  # it is held to one thread already
        )
    return trace["posterior"]["z"].values[0], trace["sample_stats"]["diverging"].values[0]


class _DensityOp(Op):
    """A function that returns its value and gradient, as one node of a graph."""

    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, function: Differentiable) -> None:
        self.function = function

    def perform(self, node: object, inputs: Sequence[Array], storage: list[list]) -> None:
        value, storage[1][0] = self.function(inputs[0])
        storage[0][0] = np.asarray(value)

    def pullback(self, inputs: Tensor, outputs: Tensor, gradients: Tensor) -> list[Tensor]:
        return [gradients[0] * outputs[1]]
