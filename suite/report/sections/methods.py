"""Each model as equations, and a paragraph for a paper."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from suite.comparison.compare import Comparison
from suite.comparison.criteria.forward import times_of
from suite.errors import counted
from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation, HasEffects, HasEquations, Predicts, offers, refusal
from suite.likelihood.hazards import Relative
from suite.notation import line, word
from suite.notation.families import NAMES
from suite.notation.typeset import number
from suite.report.document import Blocks, Code, Equations, Heading
from suite.report.sections import adequacy, evidence, hazards, occasions, quoted, section
from suite.report.sections.crosscheck import Crosschecked
from suite.report.sections.finding import spoken
from suite.report.sections.provenance import version

_CRITERIA = {
    "aic": "Akaike's information criterion (AIC)",
    "aicc": "Akaike's information criterion with the small-sample correction (AICc)",
    "bic": "the Bayesian information criterion (BIC)",
    "qaic": "Akaike's information criterion corrected for overdispersion (QAIC)",
    "qaicc": "Akaike's information criterion corrected for overdispersion and small samples (QAICc)",
    "cv": "the cross-validated log-likelihood",
    "loo": "leave-one-out cross-validation of their posteriors, by Pareto-smoothed importance sampling",
    "evidence": "their marginal likelihoods",
}
_REFERENCES = {
    "chi2": "the chi-square distribution",
    "F": "the F distribution where a scale was estimated from the residuals",
    "mixture": "an equal mixture of chi-square distributions where the null put a parameter on a boundary",
    "F mixture": "an equal mixture of F tests where the null of a least-squares model was on a bound",
    "bootstrap": "a parametric bootstrap{} where no chi-square applies or one was asked for",
}
_METHODS = {"full": "maximum likelihood", "restricted": "restricted maximum likelihood (REML)"}
_INTEGRATIONS = {
    "exact": "exactly",
    "quadrature": "by adaptive Gauss–Hermite quadrature, refined until the log-likelihood changed "
    "by less than 0.00001",
    "laplace": "by Laplace's approximation",
}
_ABUNDANCES = {"negbin": "negative binomial", "zip": "zero-inflated Poisson"}
_BACKENDS = {
    "closed-form": "exact estimators",
    "newton": "Newton's method",
    "pymc": "PyMC",
    "statsmodels": "statsmodels",
}
_CONSTANTS = "A parameter with no equation is an estimated constant."
_SITES = (
    "Below, i is a site and j a visit. The first line is the site's unseen state, y is what a "
    "visit records, and p is the chance of detection."
)


def equations(fits: Collection[Fit]) -> Blocks:
    indices = ["i is a row"]
    if any(not fit.model.support.single for fit in fits):
        indices.append("j a level, column or visit")
    if any(fit.model.components > 1 for fit in fits):
        indices.append("m a component")
    if any(fit.model.support.histories for fit in fits):
        yield occasions.SYMBOLS
    elif any(fit.model.support.visits for fit in fits):
        yield f"{_SITES} {_CONSTANTS}"
    elif any(offers(fit.likelihood, Relative) for fit in fits):
        yield "Below, i is a row."
    elif any(fit.model.has_family for fit in fits):
        yield f"Below, {spoken(indices)}. {_CONSTANTS}"
    if any(fit.model.random_terms for fit in fits):
        yield (
            "Each u is a random effect, which the rows of a group share; its brackets name the "
            "row's group. Any τ is a standard deviation, and any Σ an unrestricted covariance matrix."
        )
    for fit in fits:
        yield Heading(fit.name)
        if code := fit.likelihood.source_code:
            yield Code(code.rstrip(), "python")
        elif cause := refusal(fit.likelihood, HasEquations, "Writing it out"):
            yield f"{cause}. The last section has its declaration."
        else:
            yield equations_of(fit)


def equations_of(fit: Fit) -> Equations:
    model, lines = fit.model, list(fit.require(HasEquations, "writing it out").equations())
    if model.weights and not offers(fit.likelihood, Relative):
        lines.append(line("log~L", "=", "∑_i {w}_i~log~L_i", w=word(model.weights)))
    lines += [line("{a}", "∼", "{b}", a=word(a), b=word(b)) for a, b in model.priors.items()]
    for name, ends in model.bounds.items():
        lower, upper = (number(end) if math.isfinite(end) else None for end in ends)
        lines += [line("{a}", "≥", "{b}", a=word(name), b=lower)] if lower else []
        lines += [line("{a}", "≤", "{b}", a=word(name), b=upper)] if upper else []
    return Equations(lines)


@section(Comparison, "Models", order=80)
def _(result: Comparison) -> Blocks:
    return equations(result.fits.values())


@section(Fit, "Model", order=80)
def _(fit: Fit) -> Blocks:
    return equations([fit])


@section(Comparison, "Methods", order=85)
def _(result: Comparison) -> Blocks:
    fits = list(result.fits.values())
    sentences = [*_fitting(fits), *_ranking(result), *_testing(result), *_intervals(fits)]
    sentences += quoted.methods(result)
    sentences += [*hazards.methods(result), *adequacy.methods(result)]
    if isinstance(result, Crosschecked):
        disputed = spoken(result.disputed)
        agreed = "all agreed" if result.check.agree else f"they disagreed on {disputed}"
        backends = {fit.backend for check in result.check.models.values() for fit in check.fits}
        used = spoken([_BACKENDS.get(name, name) for name in sorted(backends)])
        how = "" if result.check.unchecked else " independently"
        repeated = f"The fits were repeated{how} with {used}, and {agreed}."
        sentences.append(f"{repeated} {result.check.caveat}".strip())
    yield " ".join([*sentences, software()])


@section(Fit, "Methods", order=85)
def _(fit: Fit) -> Blocks:
    further = [*quoted.methods(fit), *hazards.methods(fit), *adequacy.methods(fit)]
    yield " ".join([*_fitting([fit]), *_intervals([fit]), *further, software()])


def _fitting(fits: list[Fit], subject: str = "") -> Iterator[str]:
    rows, model = fits[0].likelihood.rows, fits[0].model
    subject = subject or ("one model" if len(fits) == 1 else f"{len(fits)} models")
    families = families_of(fits)
    is_grouped = bool(model.support.levels and len(model.responses) > 1) or model.trials not in (
        None,
        1,
    )
    mixed = [fit for fit in fits if offers(fit.likelihood, HasEffects)]
    rows_are = "group" if is_grouped and not mixed else "observation"
    visited = "animal" if model.support.histories else "site"
    data = counted(rows.n, visited if model.support.visits else rows_are)
    if offers(fits[0].likelihood, Relative):
        data = counted(len(rows.data), "row")
    if len(fits) > 1 and rows.n != 1:
        data = f"the same {data}"
    if rows.dropped:
        gaps = spoken(list(rows.missing))
        data += f", after excluding {counted(rows.dropped, 'row')} with missing values in {gaps}"
    yield f"We fitted {subject} ({families}) of {spoken(model.responses, 12)} to {data}."
    if model.support.visits and not model.support.histories:
        yield _visits(fits[0])
    if model.is_censored and isinstance(likelihood := fits[0].likelihood, Predicts):
        yield from filter(None, [likelihood.response.censoring_summary(likelihood.weights)])
    if offers(fits[0].likelihood, Relative):
        yield from fits[0].likelihood.conventions()
    if any(np.isnan(rows.data.numeric(x)).any() for x in model.kind.incomplete_columns(model)):
        yield (
            "Incomplete rows contributed their observed values (full-information maximum "
            "likelihood), assuming that the others are missing at random."
        )
    if is_grouped:
        yield f"The n of AICc and BIC counts these {rows_are}s, not the trials within them."
    if plain := [fit for fit in fits if fit.k and fit.is_sound and fit.estimator == "ML"]:
        used = spoken(list(dict.fromkeys(_BACKENDS.get(fit.backend, fit.backend) for fit in plain)))
        basis = plain[0].likelihood.event.basis
        method = _METHODS.get(basis, f"maximum {basis} likelihood")
        yield f"Parameters were estimated by {method}, with {used}."
    yield from _random_effects(mixed, len(fits))
    yield from _correlations(fits)
    yield from _groups(fits)
    if modes := [fit.name for fit in fits if fit.estimator == "MAP"]:
        yield (
            f"For {spoken(modes)}, estimates are the mode of the posterior on the declared scale, "
            "without a Jacobian; the log-likelihood is the data's there, and k the effective "
            "number of parameters."
        )
    if sampled := [fit.name for fit in fits if fit.estimator == "posterior"]:
        yield f"For {spoken(sampled)}, no maximum was sought, and estimates are of the posterior."
    if fixed := [fit.name for fit in fits if not fit.size]:
        if offers(fits[0].likelihood, Relative):
            yield f"No coefficient was estimated for {spoken(fixed)}."
        else:
            yield f"All parameters of {spoken(fixed)} were fixed in advance."
    if failed := [fit.name for fit in fits if not fit.is_sound]:
        yield f"No maximum was found for {spoken(failed)}."
    if model.support.histories:
        yield from occasions.methods(fits)
    if offers(fits[0].likelihood, Relative):
        return
    if written := [fit.name for fit in fits if fit.likelihood.event.has_density is None]:
        whose = "" if len(written) == len(fits) else f" of {spoken(written)}"
        yield f"The log-likelihood{whose} was written in Python, with the constants that its code keeps."
        if not whose:
            return
    transformed = any(fit.model.transform for fit in fits)
    jacobian = " and the Jacobian of any transformed response" if transformed else ""
    subject = "The others" if written else "Log-likelihoods"
    yield (
        f"{subject} include all constants{jacobian}, and counts of parameters include any "
        "scale and shape parameters."
    )


def _visits(fit: Fit) -> str:
    rows, columns = fit.likelihood.rows, fit.model.responses
    gaps = sum(np.isnan(rows.data.numeric(name)) for name in columns)
    if not (missed := np.sum(gaps if rows.weights is None else gaps * rows.weights)):
        return f"Each site had {counted(len(columns), 'visit')}."
    return (
        f"Of {rows.n * len(columns):,.10g} visits ({len(columns)} to each site), {missed:,.10g} had "
        "no record, and added nothing to the likelihood."
    )


def _random_effects(fits: list[Fit], total: int) -> Iterator[str]:
    if not fits:
        return
    likelihoods = [fit.require(HasEffects, "a method of integration") for fit in fits]
    counts = {name: count for each in likelihoods for name, count in each.group_counts.items()}
    groups = spoken([f"{name} ({count:,} groups)" for name, count in counts.items()], 8)
    yield f"Random effects, normal on the scale of the link, were by {groups}."
    for method in dict.fromkeys(fit.integration for fit in fits):
        own = [(fit, each) for fit, each in zip(fits, likelihoods) if fit.integration == method]
        how = _INTEGRATIONS[method]
        if nodes := [e.nodes(f.theta) for f, e in own if method == "quadrature" and f.is_sound]:
            how += f" (up to {max(nodes)} nodes an effect)"
        whose = "They" if len(own) == len(fits) else f"In {spoken([f.name for f, _ in own])} they"
        yield f"{whose} were integrated out {how}."
    if total > 1:
        yield "The n of AICc and BIC counts observations, not groups."
    sound = [(fit.name, each, fit.theta) for fit, each in zip(fits, likelihoods) if fit.is_sound]
    if singular := [name for name, each, theta in sound if each.is_singular(theta)]:
        whose = "" if total == 1 else f" in {spoken(singular)}"
        yield f"The estimated covariance of the effects was singular{whose}."


def _correlations(fits: list[Fit]) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for fit in fits:
        if isinstance(fit.likelihood, HasCorrelation):
            names.setdefault(fit.likelihood.correlation_in_words, []).append(fit.name)
    for words, own in names.items():
        yield f"{'The' if len(own) == len(fits) else f'In {spoken(own)} the'} errors had {words}."
    if names:
        yield "Correlated errors had their exact likelihood, with sigma their marginal standard deviation."


def _groups(fits: list[Fit]) -> Iterator[str]:
    """Of covariance structures."""
    for fit in (fit for fit in fits if fit.model.groups):
        model, subject = fit.model, "The model" if len(fits) == 1 else f"“{fit.name}”"
        equal = f"equal {spoken(model.equal, 8)}" if model.equal else "parameters of their own"
        but = f", except for {spoken(model.partial, 8)}" if model.partial else ""
        yield f"{subject} gave the groups of {model.groups} {equal}{but}."


def _family(fit: Fit) -> str:
    model = fit.model
    prefix = {"inflated": "zero-inflated ", "hurdle": "hurdle ", None: ""}[model.zero]
    name = NAMES.get(fit.likelihood.family_name, fit.likelihood.family_name)
    if abundance := _ABUNDANCES.get(model.resolved_family.abundance or ""):
        name += f" with {abundance} abundance"
    return prefix + name + (" mixture" if model.components > 1 else "")


def _ranking(result: Comparison) -> Iterator[str]:
    if len(result.fits) > 1:
        name, options = _CRITERIA.get(result.criterion, result.criterion), result.options
        held = f", holding out whole groups of {options.group}" if options.group else ""
        if result.criterion == "cv" and times_of(list(result.fits.values())) is not None:
            held = " of the later half of the series, each block forecast from the rows before it"
        weights = "exp(−Δ/2), scaled to sum to one" if result.scores.weights is None else "stacking"
        if result.criterion == "evidence":
            weights = "their posterior probabilities, from equal prior ones"
        yield f"Models were ranked by {name}{held}, and weighted by {weights}."
    yield from evidence.methods(result)


def _overdispersion(fit: Fit) -> Iterator[str]:
    if (c_hat := fit.scaling.c_hat) > 1:
        df = fit.scaling.df
        origin = f"estimated from Pearson's chi-square of the most general model, on {df:,.10g} df"
        # With visits it may be from a bootstrap, which `adequacy.methods` describes.
        how = "" if fit.model.support.visits else f" ({origin if df < math.inf else 'given'})"
        yield (
            f"The overdispersion factor ĉ was {c_hat:.3g}{how}. "
            "Variances were multiplied by it, and likelihood-ratio statistics divided by it."
        )


def _testing(result: Comparison) -> Iterator[str]:
    tests = [test for test in result.lrtests if test.reference != "bootstrap" or test.replicates]
    replicates = max((test.replicates or 0 for test in tests), default=0)
    keys = {"F mixture" if t.reference == "mixture" and t.f_df else t.reference for t in tests}
    used = [words for key, words in _REFERENCES.items() if key in keys]
    if used:
        references = ", or ".join(used).format(f" of up to {replicates:,} replicates")
        yield (
            "Neighbouring nested models were compared by likelihood-ratio tests against "
            f"{references}, with no correction for multiple testing."
        )


def _intervals(fits: list[Fit]) -> Iterator[str]:
    fits = [fit for fit in fits if fit.k and fit.is_sound]
    yield from _overdispersion(fits[0]) if fits else ()
    if wald := [fit for fit in fits if not fit.method.notes and fit.estimator == "ML"]:
        t = ", with Student's t" if all(f.scaling.df < math.inf for f in wald) else ""
        whose = "" if len(wald) == len(fits) else f" of {spoken([fit.name for fit in wald])}"
        yield (
            f"Intervals{whose} are {100 * fits[0].level:g}% Wald intervals from the observed information, "
            f"formed on the scale of each parameter's link{t}."
        )
    if any(e.is_component for fit in wald for e in fit.likelihood.estimands):
        yield "For random effects that scale is the log of a standard deviation, or Fisher's z."
    if any(fit.model.reml for fit in fits):
        yield (
            "The errors of fixed effects take the variances as known, and their intervals use "
            "Student's t with Satterthwaite's degrees of freedom."
        )
    if any(f.scaling.is_least_squares and f.method.errors == "observed" for f in fits):
        yield (
            "In least-squares models the errors and intervals use the residual degrees of freedom, "
            "n − p; sigma is the maximum likelihood estimate, with its chi-square interval."
        )
    if any(fit.estimator == "MAP" for fit in fits):
        yield "Under priors, intervals come from the curvature of the posterior."
    for fit in (fit for fit in fits if fit.method.notes):
        yield fit.intervals_note if len(fits) == 1 else f"For {fit.name}: {fit.intervals_note}"


def families_of(fits: list[Fit]) -> str:
    return spoken(list(dict.fromkeys(map(_family, fits))), 12)


def criterion_in_words(criterion: str) -> str:
    return _CRITERIA.get(criterion, criterion)


def search_paragraph(full: Fit, subject: str, sentences: list[str]) -> str:
    """The methods of a search among the sub-models of one fit, around the search's own."""
    return " ".join([*_fitting([full], subject), *_overdispersion(full), *sentences, software()])


def software() -> str:
    return f"The analysis used likelihood-suite {version('likelihood-suite')}."
