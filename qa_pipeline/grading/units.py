"""Units of measure and currencies, under their usual English names and signs."""

from typing import NamedTuple


class Unit(NamedTuple):
    """Units of one `dimension` convert by `size`."""

    dimension: str
    size: float


_CURRENCY_CODES = ("cad", "aud", "chf", "nok", "sek", "dkk", "cny")
# A name that ends in "~" also takes a plural "s".
_TABLE: dict[str, dict[float, str]] = {
    "length": {
        1e-9: "nm, nanometre~, nanometer~",
        1e-6: "µm, μm, micron~, micrometre~, micrometer~",
        0.001: "mm, millimetre~, millimeter~",
        0.01: "cm, centimetre~, centimeter~",
        1: "m, metre~, meter~",
        1000: "km~, kilometre~, kilometer~",
        0.0254: "inch, inches",
        0.3048: "ft, foot, feet",
        0.9144: "yd~, yard~",
        1609.344: "mi, mile~",
        1852: "nautical mile~",
    },
    "area": {
        1: "m2, m², sq m, square metre~, square meter~",
        1e6: "km2, km², sq km, square km, square kilometre~, square kilometer~",
        0.09290304: "sq ft, square foot, square feet",
        2589988.110336: "sq mi, square mile~",
        4046.8564224: "acre~",
        1e4: "ha, hectare~",
    },
    "mass": {
        1e-6: "mcg, µg, μg, ug, microgram~",
        0.001: "mg, milligram~",
        1: "g, gram~, gramme~",
        1000: "kg~, kilo~, kilogram~",
        1e6: "tonne~, ton~, metric ton~",
        28.349523125: "oz, ounce~",
    },
    "volume": {
        0.001: "ml, cc, millilitre~, milliliter~",
        0.1: "dl, decilitre~, deciliter~",
        1: "l, litre~, liter~",
        0.005: "tsp, teaspoon~",
        0.015: "tbsp, tablespoon~",
        0.24: "cup~",
        0.473176473: "pint~",
        3.785411784: "gal, gallon~",
    },
    "duration": {
        0.001: "ms, millisecond~",
        1: "sec~, second~",
        60: "min~, minute~",
        3600: "h, hr~, hour~",
        86400: "day~, calendar day~",
        604800: "wk~, week~",
    },
    "working days": {1: "business day~, working day~, workday~, work day~"},
    "months": {1: "month~, calendar month~", 12: "yr~, year~, calendar year~", 120: "decade~"},
    "data": {
        1: "byte~",
        1e3: "kb, kilobyte~",
        1e6: "mb, megabyte~",
        1e9: "gb, gigabyte~",
        1e12: "tb, terabyte~",
    },
    "data rate": {1e3: "kbps, kbit/s", 1e6: "mbps, mbit/s", 1e9: "gbps, gbit/s"},
    "speed": {
        1: "km/h, kph, kilometres per hour, kilometers per hour",
        1.609344: "mph, miles per hour, miles an hour",
        3.6: "m/s, metres per second, meters per second",
    },
    "frequency": {1: "hz, hertz", 1e3: "khz", 1e6: "mhz, megahertz", 1e9: "ghz, gigahertz"},
    "power": {1: "w, watt~", 1e3: "kw, kilowatt~", 1e6: "mw, megawatt~", 1e9: "gw, gigawatt~"},
    "voltage": {1: "v, volt~", 1e3: "kv, kilovolt~"},
    "dose": {1: "iu, international unit~"},
    "percent": {1: "%, ％, percent, per cent, pct", 0.01: "basis point~, bps"},
    "percentage points": {1: "percentage point~"},
    "degrees": {1: "°, degree~"},
    "celsius": {1: "°c, ° c, ℃, celsius, degrees c, degree~ celsius, degree~ centigrade"},
    "fahrenheit": {1: "°f, ° f, ℉, fahrenheit, degrees f, degree~ fahrenheit"},
    "dollars": {1: "$, us$, usd, dollar~, us dollar~", 0.01: "¢, cent~"},
    "euros": {1: "€, eur, euro~"},
    "sterling": {1: "£, gbp, pounds sterling", 0.01: "pence"},
    "pounds": {1: "pound~"},
    "yen": {1: "¥, jpy, yen, 円"},
    "rupees": {1: "₹, inr, rs, rupee~"},
    **{code: {1: code} for code in _CURRENCY_CODES},
}
UNITS = {
    name.replace("~", plural): Unit(dimension, size)
    for dimension, sizes in _TABLE.items()
    for size, names in sizes.items()
    for name in names.split(", ")
    for plural in ("", "s")
} | dict.fromkeys(("lb", "lbs"), Unit("mass", 453.59237))

# "Pounds" and "degrees" do not say which.
_READINGS = {
    ("pounds", "sterling"): 1.0,
    ("pounds", "mass"): 453.59237,
    ("degrees", "celsius"): 1.0,
    ("degrees", "fahrenheit"): 1.0,
    ("working days", "duration"): 86400.0,
}


_FAMILIES = (
    {"duration", "working days", "months"},
    {"dollars", "euros", "sterling", "pounds", "yen", "rupees", *_CURRENCY_CODES},
    {"celsius", "fahrenheit"},
    {"percent", "percentage points"},
    {"mass", "volume", "dose"},
)


def are_alike(unit: Unit, other: Unit) -> bool:
    """Whether one could be mistaken for the other, though they may not convert."""
    both = {unit.dimension, other.dimension}
    return ratio(unit, other) is not None or any(both <= family for family in _FAMILIES)


def ratio(unit: Unit, other: Unit) -> float | None:
    """How many of `other` make one `unit`; None when they measure different things."""
    if unit.dimension == other.dimension:
        return unit.size / other.size
    if size := _READINGS.get((unit.dimension, other.dimension)):
        return size / other.size
    if size := _READINGS.get((other.dimension, unit.dimension)):
        return unit.size / size
    return None
