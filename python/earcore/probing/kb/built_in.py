"""The knowledge bases that come with earcore."""

from pathlib import Path
from typing import NamedTuple


class BuiltIn(NamedTuple):
    about: str
    article: str = "a typical"
    """The words before a subject's name, in a question about a count."""
    keep: tuple[str, ...] = ()


_POPULARITY = ("page_views",)
BUILT_IN = {
    "starter": BuiltIn("the parts of nine everyday things"),
    "everyday": BuiltIn("the parts of animals, vehicles and objects"),
    "polygons": BuiltIn("the sides, vertices and diagonals of polygons", "a convex"),
    "polyhedra": BuiltIn("the faces, edges and vertices of solids", "the"),
    "protons": BuiltIn("the protons of the chemical elements", "an atom of"),
    "countries": BuiltIn("the populations of countries", keep=_POPULARITY),
    "cities": BuiltIn("the populations of cities and towns", keep=_POPULARITY),
    "buildings": BuiltIn("the heights of tall buildings", keep=_POPULARITY),
    "islands": BuiltIn("the areas of islands", keep=_POPULARITY),
    "peaks": BuiltIn("the elevations of mountains and a few depressions"),
    "births": BuiltIn("when people were born, in London before 1890", keep=_POPULARITY),
    "works": BuiltIn("when books, films and songs were released", keep=(*_POPULARITY, "kind")),
}


def path_of(name: str) -> Path:
    return next(Path(__file__).with_name("bases").glob(f"{name}.*"))
