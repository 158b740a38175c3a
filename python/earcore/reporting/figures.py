"""Turning charts into pictures, with no browser and no network."""

from pathlib import Path

import altair as alt
import polars as pl
import vl_convert

from earcore.errors import InputError
from earcore.files import FilePath, replacing

Figure = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart

SHARE = alt.Scale(domain=[0, 1])
PERCENT = alt.Axis(format="%")


def chart(frame: pl.DataFrame) -> alt.Chart:
    return alt.Chart({"values": frame.fill_nan(None).to_dicts()})


def as_svg(figure: Figure) -> str:
    return vl_convert.vegalite_to_svg(figure.to_dict(validate=False), allowed_base_urls=[])


def save_figure(figure: Figure, path: FilePath) -> None:
    """Write a figure as SVG or PNG."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"cannot write {path}: its name must end in .svg or .png")
    svg = as_svg(figure)
    with replacing(path) as draft:
        is_png = path.suffix.lower() == ".png"
        draft.write_bytes(vl_convert.svg_to_png(svg, scale=2) if is_png else svg.encode())
