"""`reports/scores/failures.json`: which failure frames the model gets right. It trained on them: it is no score."""

import json
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from pydantic import BaseModel

from botsight.errors import BotsightError, refuse_newer
from botsight.files import write_atomic

FORMAT = 1


class Standing(BaseModel):
    """`key` stands for the picture with its labels. `last_right` is the ID of the last model that got it right."""

    path: str
    batch: str
    key: str
    right: bool
    last_right: str = ""


class Batch(BaseModel):
    name: str
    frames: int
    right: int
    regressed: list[str]


def by_batch(frames: list[Standing], once_right: Container[str]) -> list[Batch]:
    """A frame has regressed if it is wrong, and its key is among `once_right`."""
    members = defaultdict(list)
    for frame in frames:
        members[frame.batch].append(frame)
    return [
        Batch(
            name=name,
            frames=len(own),
            right=sum(frame.right for frame in own),
            regressed=[frame.path for frame in own if not frame.right and frame.key in once_right],
        )
        for name, own in members.items()
    ]


def parse(data: bytes | None, name: str) -> list[Standing]:
    if data is None:
        return []
    try:
        content = json.loads(data)
        refuse_newer(name, content["format"], FORMAT)
        return [Standing.model_validate(each) for each in content["frames"]]
    except (ValueError, KeyError, TypeError):
        raise BotsightError(f"{name} is damaged. Restore it from git, or delete it and run `dvc repro`.") from None


def read(path: Path) -> list[Standing]:
    return parse(path.read_bytes() if path.exists() else None, str(path))


def write(path: Path, frames: list[Standing]) -> None:
    lines = ",".join(f"\n {frame.model_dump_json()}" for frame in frames)
    write_atomic(path, f'{{"format": {FORMAT}, "frames": [{lines}\n]}}\n')
