"""What the data say about each group's effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design.factors import coded
from suite.kinds.mixed.cells import Cells, are_nested, first_rows, in_order, renumbered
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.gaussian import Gaussian, times
from suite.kinds.mixed.modes import find_modes
from suite.kinds.mixed.part import Part
from suite.numerics import Array


@dataclass(eq=False)
class GroupModes:
    """The conditional `modes` of b (effects, cells) and their `covariance` (effects, effects,
    cells), in cells that have these `codes`."""

    effects: Effects
    codes: Array
    modes: Array
    covariance: Array

    def on(self, codes: Array) -> Array:
        """The modes for rows of these groups, (effects, rows); zero where a code is negative."""
        cells = np.array([first_rows(own)[asked] for own, asked in zip(self.codes, codes)])
        factors = np.repeat(np.arange(len(codes)), self.effects.widths)
        modes = np.take_along_axis(self.modes, cells[factors], axis=1)
        return np.where(codes[factors] < 0, 0.0, modes)

    def covariance_on(self, codes: Array) -> Array:
        """The conditional covariance of those, if the rows are the cells themselves."""
        return self.covariance

    def table(self, data: Dataset, codes: Array) -> pd.DataFrame:
        """See `HasEffects.group_effects`. `data` and `codes` are those of the fitted rows."""
        frames = []
        for term in self.effects.terms:
            groups = data.take(first_rows(codes[term.factor]))
            order = np.lexsort([coded(groups[name])[0] for name in term.declared.group[::-1]])
            cells, own = first_rows(self.codes[term.factor])[order], term.effects
            modes = term.to_raw @ self.modes[own, cells]
            variances = np.einsum(
                "ij,jkc,ik->ic", term.to_raw, self.covariance[own, own, cells], term.to_raw
            )
            levels = [":".join(parts) for parts in labels_of(groups, term.declared.group)[order]]
            for (label, column), mode, variance in zip(term.names, modes, variances):
                about = {"group": term.group, "level": levels, "parameter": label, "term": column}
                frames.append(pd.DataFrame(about | {"mode": mode, "sd": np.sqrt(variance.clip(0))}))
        return pd.concat(frames, ignore_index=True)


class FittedGroups(GroupModes):
    """For rows that are independent given the effects."""

    @np.errstate(all="ignore")
    def __init__(self, part: Part, coefficients: Array) -> None:
        mode = find_modes(part, coefficients[None])
        self.part, self.effects, self.gaussian = part, part.effects, mode.gaussian
        self.codes = part.codes[:, part.cells.of_rows.starts]
        self.modes = times(mode.gaussian.root, mode.modes)[:, 0]

    @cached_property
    def covariance(self) -> Array:  # type: ignore[override]
        return self.gaussian.covariances()[1][:, :, 0]

    def covariance_on(self, codes: Array) -> Array:
        """For any rows, as (effects, effects, rows). The rows join the fitted
        cells with no information, since two groups may meet in them for the first time."""
        cells, count = self.part.cells, codes.shape[1]
        spare = cells.count + np.arange(count) if cells.is_nested else 0
        every = np.array(
            list(map(renumbered, np.c_[self.codes, np.where(codes < 0, spare, codes)]))
        )
        is_nested = cells.is_nested and are_nested(every)
        order = in_order(every, is_nested)
        joined = Cells(every[:, order], cells.widths, is_nested)
        information = np.pad(self.gaussian.information, [(0, 0)] * 3 + [(0, count)])
        gaussian = Gaussian.of(
            joined, self.gaussian.root, joined.of_rows.sum(information[..., order])
        )
        covariance = joined.of_rows.spread(gaussian.covariances()[1][:, :, 0])
        is_known = codes[cells.factor_of_effects] >= 0
        return covariance[..., np.argsort(order)[cells.count :]] * is_known * is_known[:, None]


def own_groups(data: Dataset, columns: tuple[str, ...]) -> Array:
    """Each row's combination of the columns, numbered among these rows alone."""
    return labels_of(data, columns).factorize()[0] if columns else np.zeros(len(data), dtype=int)


def known_groups(data: Dataset, columns: tuple[str, ...], fitted: Dataset, codes: Array) -> Array:
    """Each row's code among the fitted rows' `codes`, or -1."""
    if not columns:
        return own_groups(data, columns)
    known, asked = (labels_of(rows, columns) for rows in (fitted.take(first_rows(codes)), data))
    found = known.get_indexer(asked)
    if (plain := known.map(_without_midnight)).is_unique and (found < 0).any():
        found = np.where(found < 0, plain.get_indexer(asked.map(_without_midnight)), found)
    return found


def _without_midnight(labels: tuple[str, ...]) -> tuple[str, ...]:
    """A date has a time in a DataFrame or a workbook, and none in a text file."""
    return tuple(label.removesuffix(" 00:00:00") for label in labels)


def labels_of(data: Dataset, columns: tuple[str, ...]) -> pd.MultiIndex:
    """Each row's group, as the text of its value in each column."""
    codes, levels = zip(*(coded(data[name]) for name in columns))
    return pd.MultiIndex(list(levels), list(codes))
