"""Draws curves of accuracy against cost, or against labels. It needs the `plot` extra."""

import io
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crowdroute.core.arrays import Floats
from crowdroute.simulation.curves import Point

FORMATS = ("png", "svg", "pdf")
STRONG, FAINT = ("#0b6bcb", "#c2410c"), ("#4b5563", "#9ca3af")


def draw(
    routed: Mapping[str, Sequence[Point]],
    fixed: Mapping[str, Sequence[Point]],
    goal: Point,
    axes: tuple[str, str],
    format: str,
) -> bytes:
    """`goal` is marked with a level line. Routed points carry the last word of their names."""
    plot = _blank()
    for curves, colours, style in ((routed, STRONG, "o-"), (fixed, FAINT, "s--")):
        for (name, curve), colour in zip(curves.items(), colours, strict=False):
            curve = sorted(curve, key=lambda point: point.score.cost)
            costs, accuracies, errors = zip(*((p.score.cost, p.score.accuracy, p.error) for p in curve), strict=True)
            plot.errorbar(costs, accuracies, errors, fmt=style, color=colour, markersize=4, elinewidth=0.6, label=name)
            for point, *at in zip(curve, costs, accuracies, strict=True) if curves is routed else ():
                text, where = point.name.split()[-1], (at[0], at[1])
                plot.annotate(text, where, (-4, 5), textcoords="offset points", ha="right", color=colour, fontsize=7)
    plot.axhline(goal.score.accuracy, color=FAINT[1], linewidth=0.8, linestyle=":", zorder=0)
    return _finished(plot, axes, format)


def draw_learning(curves: Mapping[str, Floats], measure: str, format: str) -> bytes:
    """Each curve has a row of labels and accuracy for each point."""
    plot = _blank()
    for name, curve in curves.items():
        plot.plot(*curve.T, label=name, **({"color": FAINT[0], "linestyle": "--"} if name == "random" else {}))
    return _finished(plot, ("Labels bought", measure), format)


def whereabouts(image: Path) -> str:
    if find_spec("matplotlib"):
        return f"The plot is in {image}."
    return 'For a plot, install the extra: pip install ".[plot]"'


def _blank() -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(7.5, 4.2), dpi=130, layout="constrained").subplots()


def _finished(plot: Any, axes: tuple[str, str], format: str) -> bytes:
    from matplotlib.ticker import PercentFormatter

    plot.set(xlabel=axes[0], ylabel=axes[1], xlim=(0, None))
    plot.yaxis.set_major_formatter(PercentFormatter(1))
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(loc="lower right", frameon=False)
    plot.figure.savefig(image := io.BytesIO(), format=format)
    return image.getvalue()
