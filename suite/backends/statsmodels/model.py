"""A likelihood as statsmodels' model and result. Importing this loads statsmodels."""

import copy
import re
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.base.model import GenericLikelihoodModel, GenericLikelihoodModelResults

from suite.likelihood import Likelihood, Predicts, Units, require
from suite.numerics import Array, Point


class SuiteResults(GenericLikelihoodModelResults):
    """Estimates are indexed by name. A row of weight 3 is three observations, where statsmodels
    would square its weight."""

    @property
    def bse(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.cov_params())), self.model.exog_names)

    @property
    def pvalues(self) -> pd.Series:
        return pd.Series(super().pvalues, self.model.exog_names)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        return pd.DataFrame(super().conf_int(alpha), self.model.exog_names)

    def t_test(self, *args: Any, **keys: Any) -> Any:
        return GenericLikelihoodModelResults.t_test(self._unnamed(), *args, **keys)

    def wald_test(self, *args: Any, **keys: Any) -> Any:
        return GenericLikelihoodModelResults.wald_test(self._unnamed(), *args, **keys)

    def _unnamed(self) -> Self:
        """statsmodels' tests take only arrays."""
        plain = copy.copy(self)
        plain.params = np.asarray(self.params)
        plain.normalized_cov_params = np.asarray(self.normalized_cov_params)
        return plain

    def predict(self, exog: object = None) -> Any:
        """The mean response of the fitted rows, or of a table with the model's own columns."""
        return self.model.predict(self.params, exog)

    @property
    def fittedvalues(self) -> Any:
        return self.model.predictions.fitted()

    @property
    def resid(self) -> Any:
        return self.model.predictions.residuals()

    def summary(self, yname: Any = None, xname: Any = None, title: Any = None, **keys: Any) -> Any:
        title = title or f"Results of the model: {self.model.likelihood.family_name}"
        return super().summary(yname, xname, title, **keys)

    @property
    def covjac(self) -> Array:
        return np.linalg.inv(self.model.score_products(self.params))

    @property
    def covjhj(self) -> Array:
        bread = np.linalg.inv(self.hessv)
        return bread @ self.model.score_products(self.params) @ bread


class SuiteModel(GenericLikelihoodModel):
    """`to_theta` takes its parameters to the likelihood's."""

    results_class = SuiteResults
    predictions: Any  # which a result of `Fit.to_statsmodels` has

    def __init__(self, likelihood: Likelihood, to_theta: Array, names: list[str]) -> None:
        self.likelihood, self.to_theta = likelihood, to_theta
        endog = np.zeros(len(likelihood.data))  # it is only for show
        if isinstance(likelihood, Predicts):
            endog = np.nan_to_num(likelihood.outcome.values[0])
        super().__init__(endog, extra_params_names=names)
        self.data.ynames = str(likelihood.model.transform or ", ".join(likelihood.model.responses))
        # Without exog, statsmodels counts no parameters, or counts them twice.
        self.k_constant, self.k_extra = _constant_and_extra(likelihood)
        self.df_model = likelihood.size - self.k_constant - self.k_extra
        self.df_resid = likelihood.n - likelihood.size

    def _at(self, params: Array, order: int) -> Point:
        return self.likelihood.evaluate((self.to_theta @ params)[None], order)

    def predict(self, params: Array, exog: object = None) -> Any:
        return self.predictions.means(self.to_theta @ np.asarray(params), exog)

    def loglikeobs(self, params: Array) -> Array:
        units = require(self.likelihood, Units, "loglikeobs")
        return units.pointwise(self.to_theta @ params) * units.frequencies

    def score_obs(self, params: Array, **_: Any) -> Array:
        units = require(self.likelihood, Units, "score_obs")
        return units.scores(self.to_theta @ params) * units.frequencies[:, None] @ self.to_theta

    def score_products(self, params: Array) -> Array:
        """The sum, over observations, of each score's outer product with itself."""
        units = require(self.likelihood, Units, "a covariance from scores")
        scores = units.scores(self.to_theta @ params) @ self.to_theta
        return scores.T * units.frequencies @ scores

    def loglike(self, params: Array) -> float:
        return float(self._at(params, 1).value[0])  # the score is asked for next

    def score(self, params: Array) -> Array:
        return self._at(params, 1).gradient[0] @ self.to_theta

    def hessian(self, params: Array) -> Array:
        return self.to_theta.T @ self._at(params, 2).hessian[0] @ self.to_theta


def _constant_and_extra(likelihood: Likelihood) -> tuple[int, int]:
    """What statsmodels leaves out of Df Model: the first parameter's intercept, if it has one,
    and the coefficients of the family's other parameters."""
    first, *others = likelihood.model.parameters
    names = [c.keys[0] for c in likelihood.coefficients() for _ in c.places]
    constant = first in names or f"{first}.Intercept" in names
    return int(constant), sum(re.split(r"[.\[]", name)[0] in others for name in names)
