"""A picture of how a training run went."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from gazesdk.files import atomic_path
from gazesdk_export.training.checkpoint import Figures

COLUMNS = 3
PANEL_INCHES = 4.0, 2.8
PLOT_IN_PANEL = 0.2, 0.17, 0.77, 0.71  # fixed, since Matplotlib's own layout takes longer than the drawing


def draw_curves(history: Sequence[Figures], path: Path) -> None:
    """A panel for each loss and each figure of the validation."""
    names = list(dict.fromkeys(name for report in history for name in report if name != "step"))
    columns, rows = min(len(names), COLUMNS), math.ceil(len(names) / COLUMNS)
    figure = Figure((PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows))
    places = figure.subfigures(rows, columns, squeeze=False)
    for number, name in enumerate(names):
        steps, values = zip(*((each["step"], each[name]) for each in history if name in each), strict=True)
        panel = places.flat[number].add_axes(PLOT_IN_PANEL, title=f"{name}: {values[-1]:.3g}", xlabel="step")
        panel.plot(steps, values, marker=".")
        panel.grid(alpha=0.3)
    with atomic_path(path) as partial:
        figure.savefig(partial)
