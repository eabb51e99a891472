"""A query's result as a chart: labels from the first column, and a series for each column of numbers."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from bot.datasets.results import Result, Value
from bot.datasets.session import Chart
from bot.errors import ChatError
from bot.text import plotting
from bot.translation import number, tr

_MOST_BARS = 25
_MOST_SLICES = 8
_MOST_SERIES = 8
_NUMBERS = ({int}, {float}, {int, float})

Series = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Plan:
    """What a chart will show."""

    kind: Chart
    labels: Sequence[Value]
    series: Series
    subject: str
    cut: str  # says what is left out, if anything


def plan(result: Result, kind: Chart) -> Plan:
    label, labels, series = _split(result)
    name, first = next(iter(series.items()))
    if kind == "pie" and not (len(labels) <= _MOST_SLICES and all(value >= 0 for value in first) and any(first)):
        kind = "bar"
    series, cut = {name: first} if kind == "pie" else series, ""
    if kind == "bar" and len(labels) > _MOST_BARS:
        # Translators: after a chart's title, if some bars are left out.
        cut = " " + tr("(first {shown} of {total})", shown=_MOST_BARS, total=number(len(labels)))
        labels = labels[:_MOST_BARS]
    if len(series) < 3:
        # Translators: a chart's title, such as "revenue by month". Both are names of columns.
        return Plan(kind, labels, series, tr("{values} by {label}", values=", ".join(series), label=label), cut)
    return Plan(kind, labels, series, tr("Values by {label}", label=label), cut)


def draw(planned: Plan, title: str = "") -> bytes:
    kind, labels, series = planned.kind, planned.labels, planned.series

    def paint(figure: Figure) -> None:
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot()
        if kind == "pie":
            [sizes] = series.values()
            axes.pie(sizes, labels=list(map(_short, labels)), autopct="%1.0f%%", startangle=90, counterclock=False)
        elif kind == "bar":
            _bars(axes, labels, series)
        else:
            _curves(axes, labels, series, joined=kind == "line")
        axes.spines[["top", "right"]].set_visible(False)
        figure.suptitle(textwrap.fill(title or planned.subject, 80, max_lines=2) + planned.cut)
        if len(series) > 1:
            figure.legend(axes.get_legend_handles_labels()[0], list(map(_short, series)), loc="outside right center")

    bars = len(labels) * (1 + len(series)) / 2
    return plotting.png((9, min(max(1.2 + 0.32 * bars, 3), 14) if kind == "bar" else 5), paint)


def _split(result: Result) -> tuple[str, Sequence[Value], Series]:
    columns = list(zip(*result.rows, strict=True))
    numeric = [n for n, cells in enumerate(columns) if {type(cell) for cell in cells} - {type(None)} in _NUMBERS]
    keys = [n for n in range(len(columns)) if n not in numeric]
    if not keys or (0 in numeric[:-1] and len(columns) == 3):  # such as a year
        keys, numeric = [0, *keys], numeric[1:]
    if not numeric:
        raise ChatError(tr("There is no chart, since it takes a column of labels and a column of numbers."))
    numbers = {n: [np.nan if cell is None else float(cell) for cell in columns[n]] for n in numeric[:_MOST_SERIES]}
    name, labels = result.columns[keys[0]], columns[keys[0]]
    if len(keys) == 2 and len(numeric) == 1 and len(set(labels)) < len(labels):
        groups, distinct = list(dict.fromkeys(columns[keys[1]])), list(dict.fromkeys(labels))
        cells = dict(zip(zip(labels, columns[keys[1]], strict=True), numbers[numeric[0]], strict=True))
        if len(groups) <= _MOST_SERIES:
            return name, distinct, {str(g): [cells.get((each, g), np.nan) for each in distinct] for g in groups}
    if len(keys) > 1:
        labels = tuple(" ".join(str(row[n]) for n in keys[:2]) for row in result.rows)
    return name, labels, {result.columns[n]: values for n, values in numbers.items()}


def _bars(axes: Axes, labels: Sequence[Value], series: Series) -> None:
    """Draw horizontal bars, so that long labels can be read."""
    thickness, rows = 0.8 / len(series), np.arange(len(labels))
    for n, values in enumerate(series.values()):
        bars = axes.barh(rows + n * thickness, values[: len(labels)], thickness, label=str(n))
        axes.bar_label(bars, fmt=lambda value: f"{round(value, 2):,.12g}", padding=3, fontsize=8)
    axes.set_yticks(rows + (0.8 - thickness) / 2, list(map(_short, labels)))
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    axes.margins(x=0.1, y=0.02)
    axes.invert_yaxis()


def _curves(axes: Axes, labels: Sequence[Value], series: Series, *, joined: bool) -> None:
    along: Any = list(labels)
    if all(isinstance(label, int) for label in labels):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif not all(isinstance(label, int | float) for label in labels):
        try:
            along = [datetime.fromisoformat(f"{label}-01" if len(str(label)) == 7 else str(label)) for label in labels]
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        except ValueError:
            along, step = np.arange(len(labels)), len(labels) // 12 + 1
            axes.set_xticks(along[::step], list(map(_short, labels[::step])), rotation=30, ha="right")
    order = np.argsort(along, kind="stable")
    for n, values in enumerate(series.values()):
        style = "o" if not joined else "o-" if len(labels) <= 40 else "-"
        axes.plot(np.asarray(along)[order], np.asarray(values)[order], style, markersize=4, label=str(n))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(alpha=0.25)


def _short(label: Value) -> str:
    text = "(none)" if label is None else " ".join(str(label).split())
    return text if len(text) <= 45 else text[:44] + "…"
