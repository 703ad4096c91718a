"""Whether the leading models fit at all."""

import math
from collections import defaultdict
from collections.abc import Iterator

from suite.comparison.compare import Comparison
from suite.inference.adequacy import Goodness, has_paths
from suite.inference.adequacy.goodness import REPLICATES
from suite.inference.fit import Fit
from suite.inference.information import QUASI
from suite.likelihood import HasCorrelation
from suite.report.checks import Cases, Deviance, cases_of, deviance_test, has_cases
from suite.report.checks.deviance import has_saturated_model
from suite.report.checks.histories import history_test
from suite.report.checks.misfit import dispersion
from suite.report.checks.residuals import statistic_name
from suite.report.document import Blocks, Figure
from suite.report.figures.adequacy import has_pulls, pictures
from suite.report.figures.survival import survival_figure, survival_method
from suite.report.sections import section
from suite.report.sections.finding import spoken
from suite.report.table import Row, Table, count, fixed, p_value
from suite.report.tables import tables_of
from suite.report.tables.adequacy import (
    chi_square_table,
    measures_table,
    shown_measures,
    standardized_table,
)
from suite.report.tables.comparison import ranked_fits
from suite.report.tables.fit import indices_table

_MOST_PICTURED = 2
_MOST_MEASURED = 10  # each may need a fit of its null model
_FEWEST_RESIDUALS = 8

_CAPTIONS = {
    "density": "The fitted density, averaged over the rows, on a histogram of the data.",
    "rootogram": "Hanging rootogram. Each bar is an observed frequency, hung from the expected "
    "one; under a good fit the bars end near zero. The last bar takes the whole tail.",
    "frequencies": "Observed shares and fitted probabilities.",
    "curve": "The fitted mean with its {level:g}% confidence band, over the data{grouped}.",
    "errorbars": "The fitted mean with its {level:g}% confidence band, over the data. Any bar "
    "spans one stated error either side.",
    "pulls": "Pulls: each value less the fitted one, over its standard deviation. The bands at ±1 "
    "and ±2 should hold about 68% and 95% of them.",
    "calibration": "Observed against fitted values; under a good fit they follow the diagonal. "
    "A bar spans two standard errors either side of the mean of a group of similar rows.",
    "correlations": "Observed less fitted correlations; beyond about 0.1 one is poorly explained.",
    "ellipses": "The first two columns, with the ellipse that should hold 95% of the rows, "
    "or of each component of a mixture.",
    "residuals": "Q-Q plot of randomized quantile residuals{statistic}, which are standard normal "
    "if the model is right. The band would hold each point 95% of the time.",
}
_MEASURES_IN_WORDS = {
    "r2": "R² (about the mean of the response)",
    "mcfadden": "McFadden's pseudo-R²",
    "nagelkerke": "Nagelkerke's pseudo-R²",
    "auc": "the area under the ROC curve",
    "concordance": "Harrell's concordance",
    "r2_marginal": "the marginal and conditional R² of Nakagawa and Schielzeth",
    "icc": "the adjusted intraclass correlation",
}


@section(Comparison | Fit, "Goodness of fit", order=50)
def _(result: Comparison | Fit) -> Blocks:
    """Pictures of the leading fits, and tests of all."""
    fits = _possible(result)
    shown: dict[str, list[Fit]] = defaultdict(list)
    pictured = [fit for fit in fits[:_MOST_PICTURED] if has_cases(fit)]
    for fit in pictured:
        for name in pictures(fit):
            shown[name].append(fit)
    for fit in filter(has_pulls, pictured):
        shown["pulls"].append(fit)
    for fit in pictured:
        if cases_of(fit).has_distribution and cases_of(fit).count >= _FEWEST_RESIDUALS:
            shown["residuals"].append(fit)
    opening = []
    if shown and len(pictured) > 1:
        opening.append(
            "A ranking is only relative. These are the two leading models against the data."
        )
    if conditional := [fit.name for fit in pictured if cases_of(fit).is_given_effects]:
        opening.append(
            f"For {spoken(conditional)}, each group's effects are held at their conditional modes. "
            "As those were fitted to the same rows, residuals are somewhat too small, the more so "
            "in small groups."
        )
    if correlated := [f.name for f in pictured if isinstance(f.likelihood, HasCorrelation)]:
        opening.append(
            f"The Q-Q plot of {spoken(correlated)} is of residuals with the fitted correlation taken out."
        )
    yield " ".join(opening)
    for name, group in shown.items():
        if name == "survival":
            yield survival_figure(name, group)
            continue
        caption = _caption(name, cases_of(group[0]), group[0].level)
        yield Figure(name, caption, [getattr(fit.plot, name) for fit in group])
    yield measures_table(fits[:_MOST_MEASURED], len(fits))
    if fits and (test := history_test(fits[0])):
        yield from tables_of(test)
    chi_squares = chi_square_table(fits)
    has_known_errors = chi_squares and not fits[0].model.support.discrete
    yield chi_squares
    yield indices_table(fits) or (None if has_known_errors else _deviances(fits))
    if leading := next(filter(has_paths, fits), None):
        yield standardized_table(leading)
    others = [fit for fit in pictured if cases_of(fit).has_distribution and not fit.chi_square]
    spreads = {fit.name: dispersion(fit) for fit in others}
    if ratios := [f"{found.ratio:.2f} for {name}" for name, found in spreads.items() if found]:
        yield (
            f"Over the rows, Pearson's chi-square per degree of freedom is {spoken(ratios)}. It is "
            "near 1 where the counts vary as the model says."
        )


@section(Goodness, "Goodness of fit", order=50)
def _(test: Goodness) -> Blocks:
    yield from tables_of(test)
    caption = (
        "Pearson's statistic on data drawn from the fit, without the highest 1%, and on the real "
        "data (line)."
    )
    yield Figure("replicates", caption, [test.plot.replicates])


def methods(result: Comparison | Fit) -> Iterator[str]:
    """Sentences for a paper, on what that section shows."""
    fits = _possible(result)
    if isinstance(result, Comparison) and fits and fits[0].model.support.visits:
        if result.options.c_hat is None and set(result.all_scores) & set(QUASI):
            support = fits[0].model.support
            over = "detection histories (MacKenzie and Bailey, 2004)"
            if support.histories or support.upper > 1:
                over = "the fates of releases" if support.histories else "sites and visits"
            yield (
                f"To estimate ĉ, Pearson's statistic of the most general model, over {over}, was "
                f"divided by its mean in {REPLICATES:,} parametric bootstrap replicates; a ratio "
                "below 1 was taken as 1."
            )
    if fits and (test := history_test(fits[0])):
        yield (
            f"The fit of “{test.model}” was tested by Pearson's statistic over detection histories "
            f"(MacKenzie and Bailey, 2004), in {test.replicates} parametric bootstrap replicates."
        )
    if any("survival" in pictures(fit) for fit in fits[:_MOST_PICTURED] if has_cases(fit)):
        yield survival_method(fits[0])
    shown = shown_measures(fits[:_MOST_MEASURED])
    if words := [words for name, words in _MEASURES_IN_WORDS.items() if name in shown]:
        yield f"Fit was summarized by {spoken(words, 8)}, on the rows that were fitted."
    if any(fit.chi_square for fit in fits):
        over = (
            "Pearson residuals"
            if fits[0].model.support.discrete
            else "pulls, with the errors known"
        )
        yield f"The chi-square of goodness of fit was the sum of the squared {over}."
    if any(fit.fit_indices for fit in fits):
        yield (
            "Fit was assessed by the chi-square against the unrestricted model, the root mean "
            "square error of approximation (RMSEA) with its 90% interval, the comparative fit "
            "index (CFI), the Tucker-Lewis index (TLI) and the standardized root mean square "
            "residual (SRMR)."
        )
    if any(map(has_paths, fits)):
        yield (
            "Standardized estimates give every observed and latent variable a variance of 1, and "
            "have errors by the delta method."
        )


def _possible(result: Comparison | Fit) -> list[Fit]:
    return [fit for fit in ranked_fits(result) if math.isfinite(fit.loglik)]


def _caption(name: str, cases: Cases, level: float) -> str:
    binned = cases.is_binary or cases.response.is_labelled
    caption = _CAPTIONS[name].format(
        level=100 * level,
        grouped=" (shares in groups of neighbouring rows)" if binned else "",
        statistic=f" of {statistic_name(cases)}" if statistic_name(cases) else "",
    )
    if cases.is_sample:
        caption += f" From a random sample of {cases.count:,} cases."
    return caption


def _deviances(fits: list[Fit]) -> Table | str:
    """The tests, or why there are none. Of a kind of model that never has one, nothing is said."""
    tests = {fit.name: deviance_test(fit) for fit in fits}
    valid = {name: test for name, test in tests.items() if isinstance(test, Deviance)}
    reasons = defaultdict(list)
    for fit in fits:
        if isinstance(test := tests[fit.name], str) and (valid or has_saturated_model(fit)):
            reasons[test].append(fit.name)
    notes: list[str] = []
    for reason, names in reasons.items():
        opening = "Nor is it" if notes else "The deviance is not tested against the saturated model"
        whose = f" for {spoken(names)}" if len(names) < len(fits) else ""
        notes.append(f"{opening}{whose}: {reason}.")
    rows: list[Row] = [
        [name, fixed(t.statistic), count(t.df), p_value(t.p), "patterns" if t.pooled else "rows"]
        for name, t in valid.items()
    ]
    if any(test.pooled for test in valid.values()):
        notes.insert(0, "Over patterns, rows with the same covariates are first added up.")
    header = ["model", "deviance", "df", "p", "over"]
    title = "Deviance against the saturated model; a small p shows lack of fit"
    return Table(title, header, rows, notes) if rows else " ".join(notes)
