"""Which model is nested in which."""

import statistics

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from suite.comparison.compare import Comparison
from suite.report.figures import figure, style
from suite.report.figures.comparison import MOST_RANKED

_LINE = 40  # characters that fit across a panel
_MOST_LAYERS, _MOST_ARROWS = 7, 24


def shown_models(result: Comparison) -> list[str]:
    """As many of the best ranked as leave the arrows legible, from the smallest to the largest."""
    sound = [name for name in result.ranking if result.fits[name].is_sound]
    places = {name: place for place, name in enumerate(sound)}
    complete = sorted(max(places[a], places[b]) for a, b in result.neighbours)
    count = min([MOST_RANKED, *complete[_MOST_ARROWS:]])
    return sorted(sound[:count], key=lambda name: result.fits[name].k)


def layers(result: Comparison) -> list[list[str]]:
    """The models in rows by depth of nesting; empty if their boxes would not fit."""
    depths: dict[str, int] = {}
    for name in shown_models(result):
        depths[name] = 1 + max((depths.get(a, -1) for a in _inside(result, name)), default=-1)
    found = [[name for name in depths if depths[name] == d] for d in sorted(set(depths.values()))]
    widest = max((len(row) * max(8, *(cell_len(n) + 2 for n in row)) for row in found), default=0)
    return found if len(found) <= _MOST_LAYERS and widest <= _LINE else []


def _inside(result: Comparison, name: str) -> list[str]:
    return [small for small, large in result.neighbours if large == name]


def _boxes(result: Comparison, ax: Axes, rows: list[list[str]]) -> dict[str, Text]:
    boxes: dict[str, Text] = {}

    def preferred_x(name: str) -> float:
        """Under the models that it contains, so that few arrows cross."""
        above = [boxes[a].get_position()[0] for a in _inside(result, name) if a in boxes]
        return statistics.fmean(above or [not any(name in pair for pair in result.neighbours)])

    for y, names in enumerate(rows):
        for j, name in enumerate(sorted(names, key=preferred_x)):
            frame = {"boxstyle": "round,pad=0.35", "fc": "white", "ec": style.GREY, "lw": 0.8}
            if name == next(iter(result.ranking)):
                frame |= {"ec": style.BLUE, "lw": 1.8}
            text = f"{style.plain(name)}\nk = {round(result.fits[name].k, 2):g}"
            x = (j + 0.5) / len(names)
            boxes[name] = ax.text(x, y, text, ha="center", va="center", bbox=frame)
    ax.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(len(rows) - 0.6, -0.4))
    ax.spines[:].set_visible(False)
    return boxes


@figure(Comparison)
def nesting(result: Comparison, ax: Axes) -> None:
    """An arrow from each model to the next that contains it; solid where the test rejects."""
    rows, names = layers(result), shown_models(result)
    boxes = _boxes(result, ax, rows) if rows else {}
    place = {name: box.get_position() for name, box in boxes.items()}
    if not rows:
        place = {name: (result.fits[name].k, y) for y, name in enumerate(names)}
        ax.plot(*zip(*place.values()), **style.points(0), markersize=4, zorder=3)
        style.name_rows(ax, names, 44)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.grid(axis="y", color=style.PALE, linewidth=0.4)
    for test in result.lrtests:
        if test.null not in place or test.alternative not in place:
            continue
        ends = (x0, y0), (x1, y1) = place[test.null], place[test.alternative]
        rejected = test.p < 1 - result.options.level
        bend = 0.45 if abs(y1 - y0) > 1 and x0 == x1 else 0.0
        arrow = FancyArrowPatch(
            *ends,
            arrowstyle="-|>",
            mutation_scale=9,
            connectionstyle=f"arc3,rad={bend if rows else 0.1}",
            patchA=boxes[test.null].get_bbox_patch() if rows else None,
            patchB=boxes[test.alternative].get_bbox_patch() if rows else None,
            color=style.INK if rejected else style.GREY,
            linestyle="-" if rejected else (0, (3, 2)),
            linewidth=0.9 if rows else 0.6,
            zorder=4 if rows else 2,
        )
        ax.add_artist(arrow)
    style.label(ax, "" if rows else "parameters", "")
