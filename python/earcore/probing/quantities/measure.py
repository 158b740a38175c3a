"""Measures such as a population or a height: any number, right within a tolerance."""

import re
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.quantity import Cells, Quantity
from earcore.probing.quantities.wording import Polarities, Wording, literal
from earcore.probing.template import Template
from earcore.units import conversion, convert, require_unit, spelled

LARGEST_VALUE = 1e100

# By the noun that names a measure: the words for a smaller and a larger value of it.
_ADJECTIVES = {
    noun: Polarities(*words.split())
    for words, nouns in {
        "smaller larger": "population area size volume diameter radius circumference capacity "
        "gdp revenue budget attendance membership enrolment enrollment",
        "lower higher": "elevation altitude temperature speed velocity density price cost income "
        "salary pressure gravity frequency rate score rating latitude point expectancy power",
        "shorter longer": "duration runtime lifespan period time",
        "smaller greater": "height length width depth mass weight distance age wingspan",
    }.items()
    for noun in nouns.split()
}
_DIRECT = {
    "height": Polarities("shorter", "taller"),
    "length": Polarities("shorter", "longer"),
    "width": Polarities("narrower", "wider"),
    "depth": Polarities("shallower", "deeper"),
    "weight": Polarities("lighter", "heavier"),
}
MEASURE_NOUNS = frozenset(_ADJECTIVES)
# Without a unit, a reply about one of these cannot be compared with the table's figure.
_NEEDING_A_UNIT = MEASURE_NOUNS - {
    *("population", "size", "capacity", "attendance", "membership", "enrolment", "enrollment"),
    *("rate", "score", "rating", "latitude", "age"),
}
SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SHORT_SCALES = {"k": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9}
_NUMBER = (
    r"^[~≈]? ?(?<sign>[+-]?)[$€£¥]? ?(?<digits>[.,]?\d(?:[\d.,]|[ '\u2019]\d{3})*)"
    r"(?:(?:[eE]| ?[x\u00d7*·] ?10\^)\{?(?<power>[+-]?\d+)\}?)? ?(?<rest>\D.*)?$"
)
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻\u2212", "0123456789--", strict=True))


@dataclass(frozen=True)
class Measure(Quantity):
    kind = "measure"

    def templates(self, element: str) -> dict[str, Template]:
        return self._wording(element).templates()

    def cloze(self, element: str, prompt: str) -> Template:
        return self._wording(element).as_cloze(prompt)

    def written(self, value: float) -> str:
        number = f"{value:,.15g}" if abs(value) >= 1e-4 else f"{value:.15f}".rstrip("0").rstrip(".")
        return re.sub(r"e\+", " \u00d7 10^", number) + self._unit_after(" ")

    def summary(self, element: str) -> str:
        text = super().summary(element) + self._unit_after(", in ")
        if self.unit or head_noun(element) not in _NEEDING_A_UNIT or "(" in element:
            return text
        return (
            f"{text} WITH NO UNIT, so replies cannot be converted to the table's scale. "
            f'Give it with --units "{element}=UNIT"'
        )

    def _unit_after(self, text: str) -> str:
        return text + spelled(self.unit) if self.unit else ""

    def _wording(self, element: str) -> Wording:
        head = head_noun(element)
        name = literal(f"number of {element}" if is_plural(head) else element)
        adjectives = _ADJECTIVES.get(head, Polarities("smaller", "larger"))
        direct = _DIRECT.get(element)
        which = (
            [f"is {w}" for w in direct] if direct else [f"has the {w} {name}" for w in adjectives]
        )
        first = f"the {name} of {{subject_a}}"
        return Wording(
            noun="number",
            fact=f"What is the {name} of {{subject}}{self._unit_after(', in ')}?",
            statement=f"The {name} of {{subject}} is {{value}}.",
            which=Polarities(*(f"Which {w}, {{subject_a}} or {{subject_b}}?" for w in which)),
            whether=Polarities(
                *(f"Is {first} {w} than that of {{subject_b}}?" for w in adjectives)
            ),
            default="which-larger",
            cloze=f"The {name} of {{subject_a}} is <mask> than that of {{subject_b}}.",
            cloze_words={
                "less": ["smaller", "lower", "less"],
                "more": ["larger", "higher", "greater"],
            },
            masked_value="<mask>" + self._unit_after(" "),
        )


def head_noun(element: str) -> str:
    """The word that says what an element is: `distance` in `mean distance from the sun`."""
    phrase = re.split(r" (?:of|in|from|at|per|on|to|above|for) | ?[(\[,]", element.lower())[0]
    return [*re.findall(r"[^\W\d_]+", phrase), ""][-2:][0]


def is_plural(noun: str) -> bool:
    return noun in ("people", "feet", "teeth") or bool(re.search("[^sui]s$", noun))


def scaled_unit(text: str) -> tuple[float, str | None] | None:
    """The factor and the unit in `km`, `millions` or `10^24 kg`. None for other text."""
    text, factor = re.sub("10(?=[⁰¹²³⁴⁵⁶⁷⁸⁹⁻])", "10^", text.strip()), 1.0
    power = re.match(
        r"[x\u00d7]? ?(?:1e|10\^|10\*\*)([+-]?\d{1,2}) ?", text.translate(str.maketrans(_RAISED))
    )
    word = re.match(rf"(?i)({'|'.join(SCALES)})s?\b ?(of )?|'?000s$", text)
    if power:
        text, factor = text[power.end() :], 10.0 ** int(power[1])
    elif word:
        text, factor = text[word.end() :], SCALES[(word[1] or "thousand").lower()]
    if text.lower() in ("", "%", "people", "inhabitants"):
        return factor, None
    with suppress(InputError):
        return factor, require_unit(text)
    return None


def read_measures(
    cells: Cells, factor: float, unit: str | None, *, is_declared: bool
) -> tuple[pl.Series, Measure]:
    """The values, and their measure. `factor` and `unit` are the header's or the user's."""
    text = cells.known
    values = text.cast(pl.Float64, strict=False)
    if not is_declared:
        _refuse_thousands_points(cells, text)
    if values.null_count() > text.null_count():
        values, unit = _read_written(cells, text, factor, unit)
    else:
        values = _times(values, factor)
    is_fine = text.is_null() | (values.abs() <= LARGEST_VALUE).fill_null(False)
    cells.refuse_first(~is_fine, "the value {!r} is not one number; write ? where it is unknown")
    return values, Measure(unit)


def _times(values: pl.Series, factor: float) -> pl.Series:
    """Rounded, so that 0.33 times 1e24 equals 3.3e23."""
    if factor == 1:
        return values
    return values.map_elements(lambda value: float(f"{value * factor:.14g}"), pl.Float64)


def _refuse_thousands_points(cells: Cells, text: pl.Series) -> None:
    """`8.848` is 8,848 in much of the world. A cell with other decimals settles the doubt."""
    if not cells.table.is_typed or text.str.contains(r"\.\d+\.|,").any():
        return
    may_be_thousands = text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}(\D|$)").fill_null(False)
    is_decimal = text.str.contains(r"\.\d|\d{4}") & ~may_be_thousands
    if not is_decimal.any():
        cells.refuse_first(
            may_be_thousands,
            "the point in {!r} may mark thousands or decimals. Remove it if it marks thousands, "
            "and otherwise confirm that the column is a measure with kinds=",
        )


def _read_written(
    cells: Cells, text: pl.Series, factor: float, unit: str | None
) -> tuple[pl.Series, str | None]:
    """For cells with separators, scale words or units of their own."""
    plain = text.str.replace(r"10([⁰¹²³⁴⁵⁶⁷⁸⁹⁻])", "10^$1").str.replace_many(_RAISED)
    sign, digits, power, rest = plain.str.extract_groups(_NUMBER).struct.unnest()
    is_money = text.str.contains("[$€£¥]").any()
    values = (sign + _with_point(cells, digits) + "e" + power.fill_null("0")).cast(
        pl.Float64, strict=False
    )
    rest = rest.fill_null("").str.replace(r" ?\(.*\)$", "")
    short = _SHORT_SCALES | ({"m": 1e6} if is_money else {})
    meanings = {s: (short[s], None) if s in short else scaled_unit(s) for s in rest.unique()}
    commonest = rest.filter(digits.is_not_null()).value_counts(sort=True)[:, 0]
    units = [found[1] for s in commonest if (found := meanings[s]) and found[1]]
    is_one_unit, unit = unit is not None or len(set(units)) < 2, unit or next(iter(units), None)
    converted = values.clear(len(values))
    for suffix, meaning in meanings.items():
        own = (rest == suffix) & digits.is_not_null()
        if meaning is None or (unit and meaning[1] and conversion(meaning[1], unit) is None):
            cells.refuse_first(
                own, f"the value {{!r}} is not one number{f' in {unit}' * bool(unit)}"
            )
            continue
        if not (meaning[1] or is_one_unit):
            cells.refuse_first(own, "the value {!r} has no unit, and the column has several")
        scaled = _times(values.set(~own, None), meaning[0] if suffix.strip("%") else factor)
        converted = (convert(scaled, meaning[1], unit) if meaning[1] and unit else scaled).zip_with(
            own, converted
        )
    return converted, unit


def _with_point(cells: Cells, digits: pl.Series) -> pl.Series:
    """The numbers without separators, and with a point for the column's decimal mark."""

    def fits(thousands: str, decimal: str) -> pl.Series:
        gap = f"[{thousands} '\u2019]"
        grouped = rf"[1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+"
        return digits.str.contains(rf"^(\d*|{grouped})([{decimal}]\d+)?$")

    with_point, with_comma = fits(",", "."), fits(".", ",")
    if with_point.all() or not with_comma.all():
        problem = "the value {!r} does not use its point and its comma as the column's others do"
        cells.refuse_first(~with_point.fill_null(True), problem)
        return digits.str.replace_all(r"[, '\u2019]", "")
    return digits.str.replace_all(r"[. '\u2019]", "").str.replace(",", ".")
