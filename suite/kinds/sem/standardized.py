"""A structure with every variable scaled to a variance of 1, which is lavaan's `std.all`."""

import numpy as np

from suite.families.links import FISHER, IDENTITY, LOG, LOGIT, Link
from suite.kinds.sem.paths import Paths
from suite.kinds.sem.structure import Entry
from suite.numerics import Array


@np.errstate(all="ignore")
def standardized(paths: Paths, values: Array) -> tuple[list[Entry], Array, Array]:
    """Every entry of one group, fixed ones too, with its standardized value and the Jacobian of
    those in the group's `values`.

    Each is the entry times powers of two variances. A covariance of residuals takes theirs, and
    so is a correlation. Any other entry takes those of whole variables.
    """
    entries, count = [*paths.structure.entries, *paths.means], len(paths.variables)
    index = {name: at for at, name in enumerate(paths.variables)}
    place = {entry: at for at, entry in enumerate(paths.entries)}
    raw, slopes = np.zeros(len(entries)), np.zeros((len(entries), len(values)))
    powers = np.zeros((len(entries), 2 * count))  # of the whole variances, then the residual ones
    for at, entry in enumerate(entries):
        if entry in place:
            raw[at], slopes[at, place[entry]] = values[place[entry]], 1.0
        else:
            raw[at] = entry.setting
        is_path, first, second = entry.cell
        if at >= len(paths.structure.entries):
            powers[at, index[first]] = -0.5
        elif entry.is_variance:
            powers[at, index[first]] = -1.0
        elif is_path:
            powers[at, [index[first], index[second]]] = -0.5, 0.5
        else:
            powers[at, [count + index[first], count + index[second]]] = -0.5
    variances, variance_slopes = paths.variances(values)
    variances[:count][variances[:count] < 0] = np.nan  # such a variable has no scale
    factors = (np.abs(variances) ** powers).prod(1)
    log_slopes = np.nan_to_num(variance_slopes / variances[:, None], posinf=0.0, neginf=0.0)
    scaled = np.where(raw == 0, 0.0, raw * factors)
    return entries, scaled, factors[:, None] * slopes + scaled[:, None] * (powers @ log_slopes)


def ranges(paths: Paths, entries: list[Entry]) -> list[Link]:
    """For each entry, a link onto the standardized values that it can have in a proper solution.

    Where a variable's residual is uncorrelated with its causes, its residual variance is a share
    of the whole, and the path from a sole cause is a correlation.
    """
    index = {name: at for at, name in enumerate(paths.variables)}
    covaries, causes = paths.pattern
    reaches = np.eye(len(index), dtype=bool) | causes  # [effect, source]
    for _ in range(len(index).bit_length()):
        reaches = reaches @ reaches
    is_exogenous_error = ~((causes @ reaches) & covaries).any(1)

    def link(entry: Entry) -> Link:
        is_path, first, _ = entry.cell
        if entry.is_variance:
            return LOGIT if is_exogenous_error[index[first]] else LOG
        if entry.operator == "~~":
            return FISHER
        is_sole = is_path and entry not in paths.means and causes[index[first]].sum() == 1
        return FISHER if is_sole and is_exogenous_error[index[first]] else IDENTITY

    return list(map(link, entries))
