"""Which rows of which table belong to each frame."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from botsight.cache import cached_map
from botsight.data import pairing
from botsight.data.formats import table
from botsight.data.formats.table import Cell
from botsight.data.listing import natural_key, split_name
from botsight.errors import BotsightError


class Listed(NamedTuple):
    file: str
    hash: str
    cells: list[Cell]
    fault: str = ""


def _in_order(file: str, rows: table.Table, frames: list[str]) -> dict[str, str | int]:
    """A table without names has a line for each image of its folder, or of the one folder of images below it."""
    folder = split_name(file)[0]
    beside = [path for path in frames if split_name(path)[0] == folder]
    own = sorted(beside or [path for path in frames if path.startswith(f"{folder}/")], key=natural_key)
    if len(own) != len(rows) or len({split_name(path)[0] for path in own}) > 1:
        raise BotsightError(
            f"{file} has {len(rows)} lines without image names, for {len(own)} images, so they cannot be paired in "
            "order. Give it a line for each image of one folder, start each line with the image's name, or list the "
            "file in ingest.exclude."
        )
    return dict(zip(own, rows, strict=True))


def by_frame(raw: Path, frames: pd.DataFrame, lists: pd.DataFrame) -> dict[str, list[Listed]]:
    jobs = {f"{row.hash}{row.file}": (raw / row.file, row.hash) for row in lists.itertuples()}
    read = dict(cached_map(table.read, jobs, "reading tables"))
    faults = [
        f"{raw / row.file}: {fault}"
        for row in lists.itertuples()
        if isinstance(fault := read[f"{row.hash}{row.file}"], str)
    ]
    if faults:
        raise BotsightError(
            "These tables cannot be read. Mend them, or list them in ingest.exclude.\n  " + "\n  ".join(faults)
        )
    paths = sorted(frames.path)
    found = defaultdict(list)
    for row in lists.itertuples():
        if isinstance(rows := read[f"{row.hash}{row.file}"], str) or not rows:
            continue
        if 0 in rows:
            for path, place in _in_order(row.file, rows, paths).items():
                found[path].append(Listed(row.file, row.hash, rows[place]))
            continue
        paired = pairing.pair_entries(paths, row.file, list(map(str, rows)))
        for path, names in paired.labels.items():
            found[path].append(Listed(row.file, row.hash, [cell for name in names for cell in rows[name]]))
        for path, fault in paired.faults.items():
            found[path].append(Listed(row.file, row.hash, [], fault))
    return found
