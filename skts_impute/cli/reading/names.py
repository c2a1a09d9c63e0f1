"""What a column's name says of it. A name only ever supports what the cells show."""

import re

#: Each part of a time: its names, and its abbreviations. An abbreviation counts only beside another
#: part, since "min" or "mm" may as well be a reading.
_PARTS = {
    "year": ("year yyyy yr jahr année annee año ano anno jaar", "yy y"),
    "month": ("month monat mois mes mese maand", "mm mo mon mn m"),
    "doy": ("doy dayofyear yday jday julianday julian", "day jd"),
    "quarter": ("quarter qtr", "q"),
    "week": ("week", "wk"),
    "day": ("day tag jour día dia giorno dag", "dd dy da d"),
    "hour": ("hour stunde heure hora ora uur", "hh hr h time hhmm hrmn"),
    "minute": ("minute minuto", "mm mn min mi"),
    "second": ("second", "ss sec s"),
}
_ZONES = {"utc", "gmt", "local", "lst"}
_TIME = {"time", "timestamp", "datetime", "date", "datum", "zeit", "fecha", "ts", "epoch"}
_STEPS = {"t", "step", "timestep", "elapsed", "period", "seconds", "minutes", "hours", "days"}
_STEPS |= {"visit", "cycle", "wave"}
_OWNERS = {"station", "stn", "site", "patient", "subject", "sensor", "device", "country", "well"}
_OWNERS |= {"location", "ticker", "symbol", "series", "id"}
_LABELS = {"id", "no", "nr", "num", "number", "name", "code"}
_IDS = {"id", "uid", "zip", "postcode", "fips", "serial"}
_COUNTERS = {"record", "recno", "rec", "index", "idx", "row", "no", "nr", "seq", "sequence"}
_COUNTERS |= {"scan", "unnamed", "column", "line"}
_ROW_TYPES = {"type", "record", "event", "report", "row", "entry", "message"}
_VERDICTS = ({"quality"}, {"status"})
_FLAGS = {"flag", "flags", "qc", "qa", "qf", "qn", "fqc"}


def words(name: str) -> list[str]:
    """The words of a name, without any unit in brackets.

    >>> words("SiteID"), words("Time (s)")
    (['site', 'id'], ['time'])
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", name)
    return re.findall(r"[^\W\d_]+", name.lower())


def names_part(name: str, part: str, or_abbreviated: bool = False) -> bool:
    names, abbreviations = _PARTS[part]
    key = "".join(word for word in words(name) if word not in _ZONES)
    return key in names.split() or (or_abbreviated and key in abbreviations.split())


def names_time(name: str) -> bool:
    """Whether a name mentions time, or is that of a part of one."""
    return bool(_TIME & set(words(name))) or any(names_part(name, part) for part in _PARTS)


def is_plainly_time(name: str) -> bool:
    return "".join(words(name)) in _TIME


def names_steps(name: str) -> bool:
    return names_time(name) or bool(_STEPS & set(words(name)[:1]))


def names_owner(name: str) -> bool:
    """Whether a name says whose readings these are, as "station" and "Site ID" do.

    "sensor 2" is one sensor's readings instead.
    """
    found = set(words(name))
    return found <= _OWNERS | _LABELS and bool(found & _OWNERS) and not re.search(r"\d", name)


def names_label(name: str) -> bool:
    return bool(set(words(name)) & (_OWNERS | _LABELS))


def names_id(name: str) -> bool:
    return (names_owner(name) and len(words(name)) > 1) or bool(_IDS & set(words(name)))


def names_counter(name: str) -> bool:
    """Digits alone are a station's code, and NO is a gas."""
    return set(words(name)) <= _COUNTERS and not re.fullmatch(r"\d+|NO\d*", name)


def names_flag(name: str) -> bool:
    """Cadmium is no code, and the quality of air or of sleep is a reading."""
    found = set(words(name))
    return bool(_FLAGS & found) or name.endswith("_cd") or found - {"data", "code"} in _VERDICTS


def names_row_type(name: str) -> bool:
    return "type" in words(name) and set(words(name)) <= _ROW_TYPES


def is_nameless(name: str) -> bool:
    return words(name) in ([], ["column"])
