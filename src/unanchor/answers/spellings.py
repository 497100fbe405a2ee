"""How units are written.

Each spelling maps to all that it can mean: pint's name for a physical unit, or a currency's code.
pint never sees a reply's own words, since it would take "cats" for centi-technical-atmospheres.
"""

from collections import defaultdict

PERCENT = "percent"
FRACTION = "fraction"
DURATIONS = frozenset({"millisecond", "second", "minute", "hour", "day", "week", "month", "year"})
CLOCK_UNITS = {"HH:MM": "minute", "MM:SS": "second", "HH:MM:SS": "second"}

SCALES = {
    spelling: scale
    for scale, spellings in {
        12.0: "dozen",
        1e2: "hundred hundreds",
        1e3: "thousand thousands grand tsd tausend tusen 千",
        1e4: "万 萬",
        1e5: "lakh lakhs",
        1e6: "million millions mio mn mln mill millionen miljon miljoner millones milhões 百万",
        1e7: "crore crores 千万",
        1e8: "亿 億",
        1e9: "billion billions bn bln mrd milliard milliards milliarden miljard miljarder",
        1e12: "trillion trillions tn trn",
        1e15: "quadrillion",
        1e18: "quintillion",
        1e21: "sextillion",
        1e24: "septillion",
    }.items()
    for spelling in spellings.split()
}
# Each of these is also a unit's symbol or its like, so the question decides.
SCALE_LETTERS = {
    **dict.fromkeys(("k", "K"), 1e3),
    **dict.fromkeys(("m", "M", "MM", "mil"), 1e6),
    **dict.fromkeys(("b", "B"), 1e9),
    "T": 1e12,
}
LETTER_UNITS = {
    "m": ("meter", "minute"),
    "M": ("meter",),
    "MM": ("millimeter",),
    "K": ("kelvin",),
    "B": ("byte",),
    "T": ("metric_ton",),
}

# Matched in any case, and with a plural s.
_WORDS = {
    PERCENT: "%, percent, per cent, pct, percentage, percentage point, procent",
    FRACTION: "fraction, proportion, probability",
    "permille": "‰, per mille",
    "ppm": "ppm, parts per million",
    "ppb": "ppb, parts per billion",
    "degC": "°c, ° c, c°, celsius, centigrade, degree, degree c, degrees c, degrees celsius, "
    "degree celsius, ° celsius, °celsius, degrees centigrade, deg c, degc, °, deg",
    "degF": "°f, ° f, f°, fahrenheit, degree, degree f, degrees f, degrees fahrenheit, "
    "degree fahrenheit, ° fahrenheit, °fahrenheit, deg f, degf, °, deg",
    "kelvin": "kelvin",
    "kilometer": "km",
    "inch": "inch, inches",
    "foot": "foot, feet, ft",
    "yard": "yard, yd",
    "mile": "mile, mi",
    "nautical_mile": "nautical mile, nmi",
    "furlong": "furlong",
    "fathom": "fathom",
    "light_year": "light year, light-year",
    "astronomical_unit": "astronomical unit",
    "acre": "acre",
    "hectare": "hectare, ha",
    "foot**2": "sqft",
    "meter**2": "sqm",
    "milliliter": "ml, cc",
    "gallon": "gallon, gal, us gallon",
    "imperial_gallon": "imperial gallon",
    "quart": "quart",
    "fluid_ounce": "fl oz, fluid ounce, ounce, oz",
    "kilogram": "kg, kilo",
    "pound": "pound, lb",
    "ounce": "ounce, oz",
    "metric_ton": "tonne, metric ton, metric tonne, ton",
    "short_ton": "short ton, ton",
    "millisecond": "millisecond, ms",
    "second": "second, sec",
    "minute": "minute, min",
    "hour": "hour, hr",
    "day": "day",
    "week": "week, wk",
    "month": "month",
    "year": "year, yr",
    "decade": "decade",
    "century": "centuries",
    "mile/hour": "mph",
    "kilometer/hour": "kph, kmh, kmph",
    "knot": "knot",
    "kilocalorie": "kcal, kilocalorie, calorie",
    "kilowatt_hour": "kwh",
    "horsepower": "horsepower, hp",
    "psi": "psi",
    "atmosphere": "atm",
    "millibar": "millibar, mbar",
    "mmHg": "mmhg",
    "USD": "us$, us $, us dollar, u.s. dollar, american dollar, united states dollar, buck",
    "CAD": "c$, ca$, canadian dollar",
    "AUD": "a$, au$, australian dollar",
    "NZD": "nz$",
    "HKD": "hk$",
    "BRL": "r$, reais",
    "EUR": "€, euro",
    "GBP": "£, pound, british pound, pound sterling, pounds sterling, quid",
    "JPY": "¥, yen, japanese yen",
    "CNY": "¥, yuan, rmb, renminbi, chinese yuan",
    "INR": "₹, rs, rupee, indian rupee",
    "RUB": "₽, ruble, rouble, russian ruble, russian rouble",
    "KRW": "₩, korean won",
    "CHF": "franc, swiss franc",
    "SEK": "kr, krona, kronor, swedish krona, swedish kronor",
    "NOK": "kr, krone, kroner",
    "DKK": "kr, krone, kroner",
    "MXN": "peso, mexican peso",
    "PLN": "zł, zloty",
    "CENT": "¢, cent",
    "PENCE": "pence",
    "ORE": "öre, øre",
}
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN")
_OTHER_CODES = ("ZAR", "CZK", "HUF", "ILS", "AED", "SAR", "THB", "IDR", "NGN", "UAH", "BTC")

# Matched exactly, since mW is not MW.
_SYMBOLS = {
    "C": "degC",
    "F": "degF",
    "s": "second",
    "h": "hour",
    "t": "metric_ton",
    "l": "liter",
    "cl": "centiliter",
    "dl": "deciliter",
    "KB": "kilobyte",
}
_PREFIXES = {
    "n": "nano",
    "µ": "micro",
    "m": "milli",
    "c": "centi",
    "d": "deci",
    "h": "hecto",
    "k": "kilo",
    "M": "mega",
    "G": "giga",
    "T": "tera",
}
# pint's name: its symbol, the prefixes in everyday use, and its words.
_METRIC = {
    "meter": ("m", "nµmcdk", "meter, metre"),
    "gram": ("g", "µmk", "gram, gramme"),
    "liter": ("L", "mcd", "liter, litre"),
    "watt": ("W", "mkMGT", "watt"),
    "watt_hour": ("Wh", "kMGT", "watt hour, watt-hour"),
    "joule": ("J", "kMG", "joule"),
    "volt": ("V", "mk", "volt"),
    "hertz": ("Hz", "kMG", "hertz"),
    "pascal": ("Pa", "hkM", "pascal"),
    "mole": ("mol", "µm", "mol"),
    "byte": ("B", "kMGT", "byte"),
}

CURRENCY_CODES = frozenset({*filter(str.isupper, _WORDS), *_DOLLARS, *_OTHER_CODES})


def _words() -> dict[str, frozenset[str]]:
    meanings = defaultdict(set)
    for name, spellings in _WORDS.items():
        for spelling in spellings.split(", "):
            meanings[spelling].add(name)
    for code in CURRENCY_CODES - {"ORE"}:
        meanings[code.lower()].add(code)
    meanings["$"] = meanings["dollar"] = set(_DOLLARS)
    for name, (_, prefixes, spellings) in _METRIC.items():
        for prefix in ("", *(_PREFIXES[letter] for letter in prefixes)):
            for spelling in spellings.split(", "):
                meanings[prefix + spelling].add(prefix + name)
    return {spelling: frozenset(names) for spelling, names in meanings.items()}


def _symbols() -> dict[str, frozenset[str]]:
    names = dict(_SYMBOLS)
    for name, (symbol, prefixes, _) in _METRIC.items():
        names[symbol] = name
        names.update({letter + symbol: _PREFIXES[letter] + name for letter in prefixes})
    return {symbol: frozenset({name}) for symbol, name in names.items()}


UNIT_WORDS = _words()
UNIT_SYMBOLS = _symbols()
