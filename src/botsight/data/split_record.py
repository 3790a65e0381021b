"""`data/splits.csv`: the side that each frame was dealt, kept for good so that no frame ever changes sides."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from botsight.errors import BotsightError, refuse_newer
from botsight.files import decode_text, write_atomic

FORMAT = 1
ID_LENGTH = 16
LABEL_LENGTH = 8


class Entry(NamedTuple):
    """`frame` and `label` start the content hashes. `classes` counts the classes there were when `label` was new."""

    path: str
    frame: str
    split: str
    label: str
    classes: int


def read(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    remedy = f"Restore it with `git checkout {path}`, or deal afresh with `botsight resplit`."
    try:
        reader = csv.DictReader(io.StringIO(decode_text(path.read_bytes()), newline=""))
        entries = []
        for row in reader:
            refuse_newer(path, int(row["format"]), FORMAT)
            if row["split"] not in ("train", "valid") or len(row["frame"]) != ID_LENGTH:
                raise ValueError
            entries.append(Entry(row["path"], row["frame"], row["split"], row["label"], int(row["classes"])))
    except UnicodeDecodeError:
        raise BotsightError(f"{path} is not UTF-8 text. {remedy}") from None
    except (KeyError, TypeError, ValueError, csv.Error):
        raise BotsightError(f"{path}, line {reader.line_num}, is not a split record's row. {remedy}") from None
    return entries


def write(path: Path, entries: list[Entry]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["format", *Entry._fields])
    writer.writerows((FORMAT, *entry) for entry in sorted(set(entries)))
    write_atomic(path, text.getvalue())
