"""How a smaller model sits inside a larger one."""

from collections.abc import Callable
from typing import NamedTuple

from suite.numerics.jet import Array

MORE_COMPONENTS = "the number of components differs"
LOST_PARAMETERS = "some parameters have no effect under the null"


class Nesting(NamedTuple):
    """`edges` names the larger model's parameters that the smaller holds on a boundary.
    `irregular` says why no known distribution applies. `embed` gives the larger model's theta at
    the smaller one's estimate."""

    edges: tuple[str, ...] = ()
    irregular: str | None = None
    embed: Callable[[], Array] | None = None
    asserted: bool = False
