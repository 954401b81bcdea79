"""Draws curves of accuracy against cost. It needs the `plot` extra."""

import io
from collections.abc import Mapping, Sequence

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
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(7.5, 4.2), dpi=130, layout="constrained")
    plot = figure.subplots()
    for curves, colours, style in ((routed, STRONG, "o-"), (fixed, FAINT, "s--")):
        for (name, curve), colour in zip(curves.items(), colours, strict=False):
            curve = sorted(curve, key=lambda point: point.score.cost)
            costs, accuracies, errors = zip(*((p.score.cost, p.score.accuracy, p.error) for p in curve), strict=True)
            plot.errorbar(costs, accuracies, errors, fmt=style, color=colour, markersize=4, elinewidth=0.6, label=name)
            for point, *at in zip(curve, costs, accuracies, strict=True) if curves is routed else ():
                text, where = point.name.split()[-1], (at[0], at[1])
                plot.annotate(text, where, (-4, 5), textcoords="offset points", ha="right", color=colour, fontsize=7)
    plot.axhline(goal.score.accuracy, color=FAINT[1], linewidth=0.8, linestyle=":", zorder=0)
    plot.set(xlabel=axes[0], ylabel=axes[1], xlim=(0, None))
    plot.yaxis.set_major_formatter(PercentFormatter(1))
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(loc="lower right", frameon=False)
    figure.savefig(image := io.BytesIO(), format=format)
    return image.getvalue()
