"""A model as a PyMC user would write it: a random variable for each line of the table of
estimates, and an observed one. `model.py` has the well-scaled form that the backend climbs."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from suite.backends.pymc.model import prior_arguments
from suite.errors import InputError, listed
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.families.pymc.custom import Called, axis
from suite.families.pymc.symbolic import Symbolic, tensor
from suite.families.quantity import Shares
from suite.likelihood import Composite, PyMCModel
from suite.notation.variables import variable_name
from suite.numerics import ROUNDING, TIE, TINY, Array, Tensor
from suite.priors import Defaults, PriorTerm, prior_terms

_INWARD = {"lower": TINY, "upper": -ROUNDING}
_ON_OWN_SCALE = {LOG: "LogNormal", LOGIT: "LogitNormal"}  # a normal on the link's scale


def named_model(likelihood: PyMCModel, defaults: Defaults | None, theta: Array) -> pm.Model:
    """Without `defaults`, what has no prior is flat, and starts at its value in theta."""
    with pm.Model(model=None) as model:
        variables = _Variables(likelihood)
        for term in variables.terms:
            variables.declare(term)
        rest = [at for at, known in enumerate(variables.raw) if known is None]
        if defaults:
            variables.complete(rest, defaults)
        else:
            variables.flatten(rest, likelihood.to_coefficients @ theta)
        variables.name_the_rest()
        likelihood.pymc_observed(variables.raw)
    return model


class _Variables:
    """Adds the parameters to the model in context. `raw` has each raw coefficient as a tensor."""

    def __init__(self, likelihood: PyMCModel) -> None:
        self.likelihood, self.terms = likelihood, prior_terms(likelihood)
        self.raw: list[Tensor] = [None] * likelihood.size
        self.coefficients = {at: c for c in likelihood.coefficients() for at in c.places}
        self.diagonal = [places[0] for places in likelihood.collapsible]
        self.ranges = likelihood.pymc_ranges()

    def declare(self, term: PriorTerm) -> None:
        if term.composite:
            if self.raw[term.places[0]] is None:
                self._declare_covariance(term.composite)
        elif term.link is None:
            labels = next(
                c.shares for c in self.likelihood.coefficients() if c.keys[0] == term.name
            )
            name = variable_name(term.name)
            shares = pm.Dirichlet(
                name, **prior_arguments(term.prior), dims=axis(f"{name}_share", labels)
            )
            for j, at in enumerate(term.places, 1):
                self.raw[at] = pt.log(shares[j]) - pt.log(shares[0])
        else:
            self.raw[term.places[0]] = _linked(term.link, _declared(term))

    def _declare_covariance(self, first: Composite) -> None:
        """Of correlated effects. Correlations with no prior are uniform over the valid matrices."""
        width, declared = len(first.needs), {term.name: term for term in self.terms}
        names = [c.name for c in self.likelihood.composites() if c.places == first.places][width:]
        spreads = pt.stack([_declared(declared[name]) for name in first.needs])
        if width == 2:
            (name,) = names
            cor = (
                _declared(declared[name])
                if name in declared
                else pm.Uniform(variable_name(name), -1, 1)
            )
            correlation = pt.switch(np.eye(2, dtype=bool), 1.0, cor)
        elif given := [name for name in names if name in declared]:
            raise InputError(
                f"to_pymc cannot put a prior on {listed(given)}, as three or more correlations "
                "constrain each other. Remove it, or use to_arviz()."
            )
        else:
            root = pm.LKJCorr(variable_name(f"{names[0]}_cholesky"), n=width, eta=1.0)
            correlation = root @ root.T
        scaled = np.linalg.inv(first.mixing) * spreads
        triangle = pt.linalg.cholesky(scaled @ correlation @ scaled.T)
        for at, entry in zip(first.places, zip(*np.tril_indices(width))):
            self.raw[at] = triangle[entry]

    def complete(self, rest: list[int], defaults: Defaults) -> None:
        """The default prior is jointly normal: each coefficient is normal given the earlier ones.
        Intercepts come last, so that theirs reads as the centring of the columns."""
        names, basis = self.likelihood.coefficient_names, self.likelihood.to_coefficients
        order = [at for at in rest if at not in self.ranges]
        order.sort(key=lambda at: names[at].endswith(".Intercept"))
        order += [int(at) for at in self.ranges if at in rest]
        means, spreads = np.reshape([defaults.margins[names[at]] for at in order], (-1, 2)).T
        means[np.abs(means) < TIE * spreads] = 0.0
        whiten = np.linalg.solve(basis.T, defaults.whiten.T).T[:, order] * spreads
        triangle = np.linalg.qr(whiten[:, ::-1], mode="r")[::-1, ::-1]
        for j, at in enumerate(order):
            slopes = -triangle[j, :j] / triangle[j, j]
            used, mean = np.flatnonzero(np.abs(slopes) > TIE), np.float64(means[j])
            if len(used):
                earlier = pt.stack([self.raw[order[k]] for k in used]) - means[used]
                mean = mean + earlier @ (slopes[used] * spreads[j] / spreads[used])
            self.raw[at] = self._normal(at, mean, spreads[j] / abs(triangle[j, j]))

    def _normal(self, at: int, mean: Tensor, sd: float) -> Tensor:
        (name, *_), _, link, _ = self.coefficients[at]
        own, linked = variable_name(name), variable_name(self.likelihood.coefficient_names[at])
        if at in self.diagonal:
            return pm.HalfNormal(own, sd)
        if link in _ON_OWN_SCALE:
            return _linked(link, getattr(pm, _ON_OWN_SCALE[link])(own, mean, sd))
        if at in self.ranges:  # lest most draws from the prior be impossible
            lower, upper = self.ranges[at](self.raw)
            return pm.TruncatedNormal(linked, mean, sd, lower=lower, upper=upper)
        return pm.Normal(linked, mean, sd, default_transform=_Standard())

    def flatten(self, rest: list[int], estimates: Array) -> None:
        for at in rest:
            (name, *_), _, link, _ = self.coefficients[at]
            if at in self.diagonal:  # which cannot start at its boundary
                self.raw[at] = pm.HalfFlat(variable_name(name), initval=abs(estimates[at]) or TIE)
            elif link is LOG:
                self.raw[at] = pt.log(
                    pm.HalfFlat(variable_name(name), initval=np.exp(estimates[at]))
                )
            else:
                linked = variable_name(self.likelihood.coefficient_names[at])
                self.raw[at] = pm.Flat(linked, initval=estimates[at])

    def name_the_rest(self) -> None:
        """Make a deterministic of each line of the table that is not a random variable."""
        likelihood, raw = self.likelihood, list(map(Symbolic, self.raw))
        known = {c.name: c.value([raw[at] for at in c.places]) for c in likelihood.composites()}
        for (name, *_), places, link, labels in likelihood.coefficients():
            if link:
                known[name] = link.inverse(raw[places[0]])
            else:
                shares = Shares([np.float64(0), *(raw[at] for at in places)])
                known |= {label: shares[j] for j, label in enumerate(labels)}
        linked: Tensor = Called(_Estimates(likelihood), pt.dvector)(pt.stack(self.raw))
        for at, estimand in enumerate(likelihood.estimands):
            name = variable_name(estimand.name)
            if estimand.is_estimable and name not in pm.modelcontext(None).named_vars:
                value = known.get(estimand.name, estimand.link.inverse(Symbolic(linked[at])))
                pm.Deterministic(name, tensor(value))


class _Estimates:
    """The estimands on their links' scales, for those that only the kind's own code gives."""

    def __init__(self, likelihood: PyMCModel) -> None:
        self.likelihood, self.to_theta = likelihood, np.linalg.inv(likelihood.to_coefficients)

    def __call__(self, raw: Array) -> list[Array]:
        return [self.likelihood.estimate(self.to_theta @ raw)[0]]


def _declared(term: PriorTerm) -> Tensor:
    """Its prior, truncated to the values that the parameter can take."""
    prior, link = term.prior, term.link or IDENTITY
    name, arguments = variable_name(term.name), prior_arguments(prior)
    lower, upper = max(prior.support[0], link.lower), min(prior.support[1], link.upper)
    if link.name in ("inverse", "sqrt"):
        lower = max(lower, 0.0)
    if (lower, upper) == prior.support:
        return getattr(pm, prior.name)(name, **arguments)
    ends = {
        side: np.float64(x) for side, x in (("lower", lower), ("upper", upper)) if np.isfinite(x)
    }
    if "lower" in prior.arguments:
        return getattr(pm, prior.name)(name, **arguments | ends)
    # PyMC would start a prior that is centred on an end at that end, unless it is just outside.
    ends = {side: x + _INWARD[side] for side, x in ends.items()}
    return pm.Truncated(name, getattr(pm, prior.name).dist(**arguments), **ends)


def _linked(link: Link, value: Tensor) -> Tensor:
    return tensor(link.forward(Symbolic(value)))


class _Standard(Transform):
    """A normal in its own standard deviations, so that neither the units of the columns nor their
    correlations reach a sampler."""

    name = "standardized"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return (value - inputs[-2]) / inputs[-1]

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return inputs[-2] + inputs[-1] * value

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(inputs[-1]) + pt.zeros_like(value)
