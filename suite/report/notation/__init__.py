"""Models written as equations."""

from suite.report.notation.models import equations_of

__all__ = ["equations_of"]
