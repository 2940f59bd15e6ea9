"""Draw the rows of a query. Each kind of picture is a module here that defines a `PICTURE`."""

import importlib
import sys
import warnings
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib import font_manager

from pgpref.client.database import transaction
from pgpref.client.errors import CommandError
from pgpref.client.plot.canvas import Canvas, label
from pgpref.client.plot.picture import Picture, Row, Subplot

MAX_GROUPS = 20

_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Droid Sans Fallback", "WenQuanYi Zen Hei")


def plot(kind: str, query: str, output: Path, dsn: str, title: str | None = None) -> None:
    if output.suffix.lower() not in (".png", ".svg"):
        raise CommandError(f"cannot write {output}: the name must end in .png or .svg")
    picture: Picture = importlib.import_module(f"{__name__}.{kind}").PICTURE
    groups = _fetch(kind, picture, query, dsn)
    installed = font_manager.get_font_names()
    style: Any = {
        "text.parse_math": False,  # names are text, whatever dollar signs they hold
        "text.usetex": False,
        "svg.fonttype": "none",
        "axes.axisbelow": True,
        "axes.edgecolor": "0.8",
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "font.size": 9,
        "font.family": [
            "DejaVu Sans",
            *(font for font in _FALLBACK_FONTS if font in installed),
            "sans-serif",
        ],
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        canvas = Canvas()
        for group, subplot in zip(groups, _subplots(picture, [*groups.values()]), strict=True):
            heading = [title]
            if group is not None or len(groups) > 1:
                heading.append(label("NULL" if group is None else group))
            axes = picture.draw(canvas, subplot)
            axes.set_title(": ".join(filter(None, heading)), loc="left", fontsize=12, pad=12)
        canvas.save(output)
    if output.suffix.lower() == ".png" and any("missing from" in str(c.message) for c in complaints):
        print("pgpref: no font here has every letter of the names; an .svg keeps them", file=sys.stderr)


def _subplots(picture: Picture, groups: list[list[Row]]) -> list[Subplot]:
    """Names go by their mean place in the groups that have them, so that subplots can be compared."""
    orders = [picture.best_first(rows) for rows in groups]
    places: dict[Any, list[float]] = {}
    for names in orders:
        for place, name in enumerate(names):
            places.setdefault(name, []).append((place + 0.5) / len(names))
    # No name stands for the blank ballots, which stay last.
    shared = sorted(places, key=lambda name: (name is None, fmean(places[name])))
    all_rows = [row for rows in groups for row in rows]
    return [
        Subplot(rows, [*filter(set(names).__contains__, shared)], all_rows, shared)
        for rows, names in zip(groups, orders, strict=True)
    ]


def _fetch(kind: str, picture: Picture, query: str, dsn: str) -> dict[str | None, list[Row]]:
    """The rows of each group. Groups were ranked apart, so they never share a subplot."""
    with transaction(dsn) as db:
        db.read_only = True
        cursor = db.execute(query.encode())
        names = [column.name for column in cursor.description or []]
        first = int(picture.starts_with_name)
        needed = [name for name in picture.columns if name not in picture.optional]
        if not set(needed) <= set(names[first:]):
            raise CommandError(
                f"plot {kind} needs {'a name and then ' * first}{', '.join(needed)}, as "
                f"{picture.source} returns them. The query returned: {', '.join(names) or 'no columns'}"
            )
        rows = cursor.fetchall()
    if not rows:
        raise CommandError("the query returned no rows")
    groups: dict[str | None, list[Row]] = {}
    for row in rows:
        named = dict(zip(names[first:], row[first:], strict=True))
        group = None if named.get("grp") is None else str(named["grp"])
        cells = [read(named.get(name), name) for name, read in picture.columns.items()]
        groups.setdefault(group, []).append((*map(str, row[:first]), *cells))
    if len(groups) > MAX_GROUPS:
        raise CommandError(
            f"{len(groups):,} groups exceed the limit of {MAX_GROUPS} for a picture. Select fewer."
        )
    return groups
