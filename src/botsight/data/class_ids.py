"""`data/class_ids.csv`: what each class ID meant when labels without a class list were first read.

Such an ID is a position in `convert.classes`, so a change of that list's order would swap classes in silence.
"""

import csv
import difflib
import io
from collections.abc import Collection, Mapping
from pathlib import Path

from botsight import paths
from botsight.data.formats import class_list
from botsight.errors import BotsightError, refuse_newer
from botsight.files import decode_text, read_json, write_atomic
from botsight.settings import Convert, class_key

PATH = Path("data/class_ids.csv")
FORMAT = 1
HEADER = ["format", "id", "name"]

# Pairs, because a merge may leave one ID with two names.
Record = set[tuple[int, str]]


def _last_used() -> Record:
    """For a workspace without the record: the classes of its data set, or else of its model."""
    listed = paths.DATASET / "data.yaml"
    if listed.exists() and (paths.DATASET / "frames.csv").exists():
        return set(class_list.read(listed.name, listed.read_bytes()).names.items())
    return set(enumerate(read_json(paths.PROVENANCE)["classes"])) if paths.PROVENANCE.exists() else set()


def read() -> Record:
    if not PATH.exists():
        return _last_used()
    try:
        rows = [row for row in csv.reader(io.StringIO(decode_text(PATH.read_bytes()), newline="")) if any(row)]
        rows = [row for row in rows if row != HEADER]
        refuse_newer(PATH, max((int(row[0]) for row in rows), default=FORMAT), FORMAT)
        return {(int(class_id), name) for _, class_id, name in rows}
    except (ValueError, csv.Error):
        raise BotsightError(
            f"{PATH} must have rows of {','.join(HEADER)}. Restore it with `git checkout {PATH}`."
        ) from None


def write(record: Record) -> None:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [HEADER, *((FORMAT, *row) for row in sorted(record))]
    )
    write_atomic(PATH, text.getvalue())


def _moved(record: Record, settings: Convert) -> Record:
    """The entries whose ID now stands for another class. A name that is only spelt anew stays the same class."""
    renamed = {class_key(old): class_key(new) for old, new in settings.rename.items()}
    now, before = list(map(class_key, settings.classes)), {class_key(name) for _, name in record}
    gone = sorted(before - set(now))
    moved = set()
    for class_id, name in record:
        old = class_key(name)
        if class_id >= len(now) or now[class_id] in (old, renamed.get(old)):
            continue
        # An old name that is left out on purpose has not been spelt anew.
        elsewhere = old in now or old in renamed or old in map(class_key, settings.ignore)
        likest = difflib.get_close_matches(now[class_id], gone, n=1) or [old]
        if elsewhere or now[class_id] in before or likest != [old]:
            moved.add((class_id, name))
    return moved


def refuse_changed(record: Record, settings: Convert, used: Mapping[int, Collection[str]]) -> None:
    """`used` gives each ID that was read without a class list the folders of the files that hold it."""
    if not (moved := sorted(entry for entry in _moved(record, settings) if entry[0] in used)):
        return
    folders = sorted({folder for class_id, _ in moved for folder in used[class_id]})
    changes = ", ".join(
        f"{class_id} was {name!r} and would be {settings.classes[class_id]!r}" for class_id, name in moved
    )
    where = ", ".join(folders[:3]) + (f" and {len(folders) - 3} more folders" if len(folders) > 3 else "")
    order = ", ".join(name for _, name in sorted(record))
    raise BotsightError(
        f"The order of convert.classes has changed, and labels without a class list go by position: "
        f"{changes}.\nSuch labels lie in {where}. "
        f"Put the order back to [{order}] and add new classes at its end, or put a classes.txt with their order, a "
        f"name on each line, beside or above them. If they meant the new order all along, write it into {PATH}."
    )


def updated(record: Record, settings: Convert) -> Record:
    """With today's names, except where labels that are away for now would then be read otherwise."""
    kept = {entry for entry in record if entry[0] >= len(settings.classes)} | _moved(record, settings)
    taken = {class_id for class_id, _ in kept}
    return kept | {entry for entry in enumerate(settings.classes) if entry[0] not in taken}
