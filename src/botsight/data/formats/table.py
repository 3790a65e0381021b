"""CSV and JSON tables that give images a class or points, and `labels.txt` with a class on each line."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from botsight.data.formats.annotation import NUMBER, text_of
from botsight.data.formats.json_file import parse_json
from botsight.data.label_file import limited_bytes
from botsight.data.listing import IMAGE_SUFFIXES, split_name
from botsight.errors import FileFault

MAX_MB = 256
HEAD_LINES = 20
IMAGE_COLUMN = re.compile(r"(image|img|file|frame)_?(name|path|id|file)?|path")
LABEL_COLUMN = re.compile(r"(label|class|category|target|point)_?(name|id)?")
# `x`, `near_x`, `x_near` and `x2` all name an axis, and perhaps a point.
AXIS_COLUMN = re.compile(r"(?:(?P<before>.+)_)?(?P<axis>[xy])(?:_?(?P<place>\d+)|_(?P<after>.+))?")


class Cell(NamedTuple):
    """One thing that a table says of an image, as text. A point without a `label` is known by its place."""

    where: str
    label: str = ""
    x: str = ""
    y: str = ""


# By the image's name, or by its place in the folder where the table has no names.
Table = dict[str | int, list[Cell]]


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _column(title: Any) -> str:
    return re.sub(r"[\s-]+", "_", _text(title).lower())


def _of_record(record: dict[str, Any], where: str) -> list[Cell]:
    fields = {_column(key): value for key, value in record.items()}
    label = next((_text(value) for key, value in fields.items() if LABEL_COLUMN.fullmatch(key)), "")
    points: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for key, value in fields.items():
        if found := AXIS_COLUMN.fullmatch(key):
            points[int(found["place"] or 0), found["before"] or found["after"] or ""][found["axis"]] = _text(value)
    for axes in points.values():
        if axes.get("x") and axes.get("y") == "":
            axes["y"] = "(empty)"
    if len(points) == 1 and label:
        return [Cell(where, label, **points.popitem()[1])]
    return [Cell(where, name, **axes) for (_, name), axes in sorted(points.items())] or [Cell(where, label)]


def _of_value(value: Any, where: str) -> list[Cell]:
    if isinstance(value, dict):
        named = [
            cell._replace(label=key)
            for key, each in value.items()
            if isinstance(each, list | dict)
            for cell in _of_value(each, where)
        ]
        return named or _of_record(value, where)
    if isinstance(value, list) and all(isinstance(each, list | dict) for each in value):
        return [cell for each in value for cell in _of_value(each, where)]
    words = list(map(_text, value if isinstance(value, list) else [value]))
    if len(words) == 1:
        # A lone number is a class to one task, and an x to the other.
        return [Cell(where, words[0], words[0] if NUMBER.fullmatch(words[0]) else "")]
    if len(words) % 2:
        raise FileFault(f"{where} has {len(words)} values, which are neither one class nor pairs of x and y")
    return [Cell(where, "", x, y) for x, y in zip(words[::2], words[1::2], strict=True)]


def _names_an_image(word: str) -> bool:
    return split_name(word.strip())[2] in IMAGE_SUFFIXES


def _of_records(records: list[tuple[str, dict[str, Any]]]) -> Table:
    first = records[0][1] if records else {}
    by_title = [key for key in first if IMAGE_COLUMN.fullmatch(_column(key))]
    columns = [key for key, value in first.items() if _names_an_image(_text(value))] + by_title
    table: Table = defaultdict(list)
    for where, record in records if columns else []:
        table[_text(record.get(columns[0]))] += _of_record(record, where)
    return dict(table)


def _starts_a_table(line: str) -> bool:
    words = (word.strip("\"' ") for word in re.split(r"[,;\t]", line.strip()))
    return any(_names_an_image(word) or IMAGE_COLUMN.fullmatch(_column(word)) for word in words)


def _of_csv(text: str, *, plainly: bool = False) -> Table:
    lines = io.StringIO(text, newline="").readlines()
    # Titles and notes may stand above the table.
    first = next((number for number, line in enumerate(lines[:HEAD_LINES]) if _starts_a_table(line)), None)
    if first is None:
        if plainly and text.strip():
            raise FileFault("has no column of image names; call that column `image`")
        return {}
    delimiter = max(",;\t", key=lines[first].count)
    # A header need not say `image`, if the names below it do.
    above = re.split(delimiter, lines[first - 1].strip()) if first else []
    if any(each.fullmatch(_column(word.strip('"'))) for word in above for each in (LABEL_COLUMN, AXIS_COLUMN)):
        first -= 1
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(f"line {first + reader.line_num}", row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise FileFault(f"line {first + reader.line_num}: {error}") from None
    if rows and _names_an_image(rows[0][1][0]):
        table: Table = defaultdict(list)
        for where, row in rows:
            table[row[0].strip()] += _of_value(row[1:], where)
        return dict(table)
    if uneven := [where for where, row in rows if "".join(row[len(rows[0][1]) :]).strip()]:
        raise FileFault(f"{uneven[0]} has more values than there are columns; is a comma also its decimal mark?")
    return _of_records([(where, dict(zip(rows[0][1], row, strict=False))) for where, row in rows[1:]])


def _of_json(content: Any) -> Table:
    if isinstance(content, list) and all(isinstance(each, dict) for each in content):
        return _of_records([(f"entry {number}", each) for number, each in enumerate(content, 1)])
    if isinstance(content, dict) and any(map(_names_an_image, content)):
        return {name: _of_value(value, repr(name)) for name, value in content.items()}
    return {}


def _of_lines(text: str) -> Table:
    lines = [line.strip() for line in text.rstrip().splitlines()]
    if lines and _names_an_image((lines[0].replace(",", " ").split() or [""])[0]):
        return _of_csv("\n".join("\t".join(re.split(r"[\s,;]+", line)) for line in lines))
    return {place: _of_value(line, f"line {place + 1}") for place, line in enumerate(lines)}


def read(job: tuple[Path, str]) -> Table | str:
    """Empty for a file that is no table of labels, such as a log or a calibration. Or its fault."""
    path, content_hash = job
    plainly = bool(re.search("label|point", path.stem, re.IGNORECASE))
    try:
        data = limited_bytes(path, content_hash, MAX_MB)
        match path.suffix.lower():
            case ".json":
                return _of_json(parse_json(data))
            case ".txt":
                return _of_lines(text_of(data)) if plainly else {}
        return _of_csv(text_of(data), plainly=plainly)
    except (FileFault, RecursionError) as fault:
        return str(fault) if plainly or path.suffix.lower() in (".csv", ".tsv") else {}
