"""The structure that a model declares, and what its rows cannot support."""

from pathlib import Path

import numpy as np

from suite.data import Dataset
from suite.errors import InputError, blame, listed
from suite.kinds.correlated.declaration import Declared, read_correlation
from suite.kinds.correlated.dense import DensePlan
from suite.kinds.correlated.exchangeable import Exchangeable
from suite.kinds.correlated.joint import Joint
from suite.kinds.correlated.known import Known
from suite.kinds.correlated.labelled import LabelledMatrix
from suite.kinds.correlated.serial.structures import Arma, Autoregressive
from suite.kinds.correlated.spatial import Spatial
from suite.kinds.correlated.structure import Ordered, Structure
from suite.kinds.correlated.unstructured import Unstructured
from suite.kinds.independent.block import Block
from suite.kinds.mixed.admission import is_fixed
from suite.kinds.mixed.effects import Effects
from suite.numerics import Array, Jet
from suite.spec.model import Model
from suite.spec.study import path_in

_STRUCTURES: dict[str, type[Structure]] = {
    "ar1": Autoregressive,
    "arma": Arma,
    "exchangeable": Exchangeable,
    "unstructured": Unstructured,
}


def declared_in(model: Model) -> Declared:
    return read_correlation(model.own_keys["correlation"])


def check_matrix(model: Model) -> None:
    declared, matrix = declared_in(model), model.own_keys.get("matrix")
    is_given = matrix is not None and not matrix.file
    if declared.form != "known" and is_given:
        raise InputError(f"matrix belongs to known(...), not to {declared.form}. Remove it.")
    if declared.form == "known" and bool(declared.settings["file"]) == is_given:
        raise InputError(
            "correlation: known needs one matrix. Write known(species, file = 'tree.csv'), or in "
            "Python known(species) with a DataFrame as matrix."
        )


def with_matrix(model: Model, folder: Path) -> Model:
    """A matrix that was read under the same name, as a saved result's was, is not read again."""
    name, matrix = declared_in(model).settings.get("file"), model.own_keys.get("matrix")
    if not name or (matrix and matrix.file == name):
        return model
    with blame(f"correlation: {name}"):
        return model.replace(matrix=LabelledMatrix.read(path_in(folder, name).expanduser(), name))


def structure_of(model: Model, data: Dataset, groups: Array) -> Structure:
    declared = declared_in(model)
    if groups.max() + 1 == len(data):
        raise InputError(
            f"no two rows share a value of {declared.group_name!r}, so none are correlated. "
            "Check the column."
            if declared.group
            else "it needs two rows or more."
        )
    if declared.form == "known":
        return Known(declared, data, groups, model.own_keys["matrix"])
    return _STRUCTURES.get(declared.form, Spatial)(declared, data, groups)


def check_repeats(structure: Structure, rows: Ordered, data: Dataset, order: Array) -> None:
    """`order` has the place in `data` of each of the ordered rows."""
    is_repeat = (rows.positions[1:] == rows.positions[:-1]).all(1)
    is_repeat[rows.groups.starts[1:] - 1] = False
    if structure.allows_repeats or not is_repeat.any():
        return
    declared, at = structure.declared, int(is_repeat.argmax())
    within = f" within one {declared.group_name}" if declared.group else ""
    remedy = f"name their groups, as in {declared.form}({', '.join(declared.positions)} | g)"
    if "nugget" in declared.settings or "lambda" in declared.settings:
        remedy = f"add {'nugget' if 'nugget' in declared.settings else 'lambda'} = TRUE"
    raise InputError(
        f"{data.where(order[at + 1])} repeats the {listed(declared.positions)} of "
        f"{data.where(order[at])}{within}. Keep one row, or {remedy}."
    )


@np.errstate(all="ignore")
def check_linear(block: Block, effects: Effects, coefficients: Array) -> None:
    """The density is normal only if the effects add to the mean."""
    values, keys = block.values(coefficients[None], 2), set(effects.keys)
    first = block.parameters.first_component
    mean, spread = (values.first(first, p.name) for p in block.parameters.of_family)
    is_curved = not isinstance(mean, Jet) or any(set(pair) <= keys for pair in mean.second or {})
    if keys and (is_curved or (isinstance(spread, Jet) and keys & set(spread.first))):
        raise InputError(
            f"with a correlation, the mean must be linear in the random effects, and sigma free of "
            f"them; not so for those on {listed([c.label for c in effects.channels])}. Put them "
            "on a level or a multiplier, or remove correlation."
        )


def check_distinct(joint: Joint) -> None:
    """A group's own level, fixed or random, takes up the correlation that all its rows share."""
    structure, effects, groups = joint.structure, joint.effects, joint.codes[-1]
    form, mean = structure.declared.form, joint.block.parameters.of_family[0]
    is_shared = isinstance(structure, Exchangeable | Unstructured)
    if (
        is_shared
        and mean.predictors
        and is_fixed(joint.block, mean.predictors[0].index, groups, 1.0)
    ):
        raise InputError(
            f"its fixed terms already give each {structure.declared.group_name} its own level, so "
            f"the data cannot estimate {form}. Keep one of the two."
        )
    levels = [
        str(term.declared)
        for term in effects.terms
        if term.parameter is mean
        and term.basis.has_intercept
        and np.array_equal(joint.codes[term.factor], groups)
    ]
    if is_shared and levels:
        raise InputError(
            f"{form} already holds the correlation that {levels[0]} gives, so the data cannot "
            "separate them. Keep one."
        )
    wanted = structure.size + len(levels)
    if not is_shared and joint.rows.groups.lengths.max() <= wanted:
        if (seen := len(np.unique(DensePlan(structure, joint.rows).separations))) < wanted:
            names = [*(estimand.name for estimand in structure.estimands), *levels]
            raise InputError(
                f"its groups are so small that they show only {seen} of the {wanted} correlations "
                f"that it takes to separate {listed(names)}. Use a simpler model."
            )
