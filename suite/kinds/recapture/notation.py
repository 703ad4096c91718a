"""A model of capture histories as equations."""

from collections.abc import Iterator

from suite.kinds.independent.notation import predictor_summands
from suite.kinds.recapture.predictors import Predictor
from suite.notation import Line, Math, join, line, markup, number
from suite.spec.model import TIME


def model_lines(phi: Predictor, p: Predictor) -> Iterator[Line]:
    symbols = {"phi": _symbol(phi, "φ"), "p": _symbol(p, "p")}
    yield line("z_[ij]", "=", "1~at the first capture, and after it:")
    yield line("z_[i,j+1] ∣ z_[ij]", "∼", "Bernoulli(z_[ij] {phi})", **symbols)
    yield line("y_[ij] ∣ z_[ij]", "∼", "Bernoulli(z_[ij] {p})", **symbols)
    for predictor, letter in ((phi, "β"), (p, "γ")):
        symbol = symbols[predictor.name]
        if predictor.fixed is not None:
            yield symbol, markup("="), number(predictor.fixed)
        elif predictor.design:
            parts = predictor_summands(predictor.design, letter, "", False, _by_occasion(predictor))
            yield markup("logit({x})", x=symbol), markup("="), join(parts or [number(0)], " + ")


def _by_occasion(predictor: Predictor) -> set[str]:
    return {TIME, *predictor.model.visits}


def _symbol(predictor: Predictor, letter: str) -> Math:
    columns = set(predictor.design.formula.columns if predictor.design else ())
    indices = "ij" if columns & _by_occasion(predictor) else "i" if columns else ""
    return markup(f"{letter}_[{indices}]" if indices else letter)
