"""The tables and pictures of docs/performance.md."""

import itertools
import re
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def picture(name, lines, x, y, **axes_settings):
    """``lines`` maps labels to points."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, points in lines.items():
        axes.plot(
            *zip(*points, strict=True), "o-", label=label, markersize=9 if label == "streampunct" else 5
        )
    axes.set(xlabel=x, ylabel=y, xscale="log", **axes_settings)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:,.12g}")
            axis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(DOCS / "figures" / f"{name}.png", dpi=110)
    return f"![{y} against {x[0].lower()}{x[1:]}](figures/{name}.png)"


def comparison(runs, measure, enough, drawn=None):
    """The first run is ours. A peer gets a ratio only if it is accurate enough."""
    rows, form = [], ".1e" if "error" in measure else ".3f"
    for run in runs:
        if run.accuracy is None:
            rows.append([run.name, run.setting, run.note, "", "", "", ""])
            continue
        ratio = (
            ""
            if run is runs[0]
            else f"**{run.seconds / runs[0].seconds:.1f}x**"
            if enough(run.accuracy)
            else "too rough"
        )
        figures = [
            f"{run.seconds:.2f}",
            f"{run.start_up:.1f}",
            f"{run.peak / 2**30:.2f}",
            f"{run.accuracy:{form}}",
        ]
        rows.append([run.name, run.setting, *figures, ratio])
    text = table(["Tool", "Setting", "Seconds", "Start-up", "Peak GiB", measure, "Time / ours"], rows)
    if drawn is None:
        return text
    groups = itertools.groupby((run for run in runs if run.accuracy is not None), lambda run: run.name)
    lines = {name: [(run.seconds, run.accuracy) for run in group] for name, group in groups}
    return f"{text}\n\n{picture(drawn, lines, 'Seconds', measure, ylim=(0, 1.05))}"


def write(section, text):
    """Replace what stands between a section's two marks."""
    path = DOCS / "performance.md"
    pattern = re.compile(rf"(<!-- {section} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = pattern.subn(lambda marks: f"{marks[1]}{text}\n{marks[2]}", path.read_text())
    if count != 1:
        raise LookupError(f"{path} has no marks for {section}")
    path.write_text(page)
