"""One structure in several groups, with lavaan's `group.equal` and `group.partial`."""

from collections.abc import Collection

from suite.errors import InputError, blame, unknown
from suite.kinds.sem.structure import INTERCEPT, Entry, Structure

EQUAL = {
    "loadings": "loadings",
    "intercepts": "intercepts",
    "residuals": "residual variances",
    "residual.covariances": "residual covariances",
    "regressions": "regressions",
    "means": "factor means",
    "lv.variances": "factor variances",
    "lv.covariances": "factor covariances",
}  # with what each is in words


def in_groups(
    structure: Structure, count: int, equal: Collection[str], partial: Collection[str]
) -> list[Structure]:
    """The structure of each group. Entries that are equal among the groups share a label."""
    for name in equal:
        if name not in EQUAL:
            raise unknown("choice in equal:", name, EQUAL)
    for entry in structure.entries:
        if isinstance(entry.setting, str) and "~" in entry.setting:
            raise InputError(
                f"structure: equal({entry.setting!r}) does not say which group's it means. Give "
                "both parameters one label, as in a*x2 + a*x3, which holds in every group."
            )
    columns = [Entry(name, INTERCEPT, name) for name in structure.observed]
    entries = [*structure.entries, *columns]
    shared = [entry for entry in entries if entry.setting is None]
    shared = [entry for entry in shared if _choice(entry, structure) in equal]
    with blame("partial"):
        freed = [_named(text, shared) for text in partial]
    tied = {entry: entry._replace(setting=entry.name) for entry in shared if entry not in freed}

    def labelled(entries: Collection[Entry]) -> tuple[Entry, ...]:
        return tuple(tied.get(entry, entry) for entry in entries)

    first = structure._replace(entries=labelled(structure.entries))
    if "intercepts" not in equal:
        return [first] * count
    first = first._replace(intercepts=labelled(columns))
    # Equal intercepts give the factors one origin, from which the later groups' means are free.
    moving = [name for name in structure.latent if name not in structure.centred]
    means = [Entry(name, INTERCEPT, name) for name in moving if "means" not in equal]
    return [first, *[first._replace(intercepts=(*first.intercepts, *means))] * (count - 1)]


def _choice(entry: Entry, structure: Structure) -> str | None:
    """The word of `equal` that covers an entry. None covers the moments of a mere predictor."""
    if entry.operator in ("=~", "~"):
        return "loadings" if entry.operator == "=~" else "regressions"
    if entry.left in structure.exogenous:
        return None
    if entry.operator == INTERCEPT:
        return "intercepts"
    if entry.left in structure.latent or entry.right in structure.latent:
        return "lv.variances" if entry.left == entry.right else "lv.covariances"
    return "residuals" if entry.left == entry.right else "residual.covariances"


def _named(text: str, shared: list[Entry]) -> Entry:
    """The entry that a name such as "x3~1" means. A covariance may be written either way round."""
    wanted = "".join(text.split())
    for entry in shared:
        turned = entry._replace(left=entry.right, right=entry.left)
        names = (entry.name, turned.name) if entry.operator == "~~" else (entry.name,)
        if wanted in ("".join(name.split()) for name in names):
            return entry
    raise unknown("parameter among those that equal ties:", text, [e.name for e in shared])
