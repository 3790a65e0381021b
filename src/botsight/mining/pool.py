"""The new footage and the frames already held, both brought to the model's camera by the pipeline's own stages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from botsight import paths, settings, tables
from botsight.camera import Camera
from botsight.data import seal, shards, twins
from botsight.data.adapt import adapt
from botsight.data.convert import BOXES, convert
from botsight.data.dedupe import thumbnails_of
from botsight.data.ingest import Inventory, frame_table
from botsight.data.listing import IMAGE_SUFFIXES, list_files, split_name
from botsight.data.preview import ingest_now
from botsight.data.survey import survey
from botsight.errors import BotsightError
from botsight.geometry import Array


@dataclass(frozen=True)
class Adapted:
    """The frames that could be decoded, and a line for each that could not."""

    frames: pd.DataFrame
    places: list[shards.Place]
    faults: list[str]

    @classmethod
    def of(cls, root: Path, frames: pd.DataFrame, camera: Camera, folder: Path) -> Self:
        adapt(root, frames.reset_index(drop=True), tables.build([], BOXES), camera, folder)
        frames = tables.read(folder, "frames")
        sound, faulty = frames[frames.status == "ok"].reset_index(drop=True), frames[frames.status != "ok"]
        return cls(sound, shards.places(folder, sound), list(faulty.path + ": " + faulty.reason))


def catalogue(root: Path, files: list[str], own: settings.Ingest) -> pd.DataFrame:
    rows = list(Inventory(root, survey(root, files), own).frames(frozenset()))
    return frame_table(root, rows, own).assign(source="robot")


def held() -> pd.DataFrame:
    """The raw frames that have a label or are sealed, as they are now, and earlier picks that wait for theirs."""
    settings.check_all()
    if missing := [source for source in paths.SOURCES if not (paths.RAW / source).is_dir()]:
        raise BotsightError(f"{paths.RAW / missing[0]} is not here, so its twins could not be told. Run `dvc pull`.")
    found = ingest_now(seal.read(paths.SEAL).set_aside)
    frames = convert(paths.RAW, found["frames"], found["label_files"], settings.load(settings.Convert))["frames"]
    frames = frames[
        (frames.width > 0) & ((frames.label_file != "") | (frames.status == "ok") | (frames.source == "test"))
    ]
    frames = frames.assign(file=f"{paths.RAW.as_posix()}/" + frames.file, learnt=frames.status == "ok")
    if waiting := [file for file in list_files(Path(), paths.MINED.name) if split_name(file)[2] in IMAGE_SUFFIXES]:
        picks = catalogue(Path(), waiting, settings.Ingest())
        frames = pd.concat([frames, picks[picks.status == "ok"].assign(learnt=False)])
    return frames.assign(status="ok", learnt=frames.learnt & (frames.source != "test"))


def beside_test(new: pd.DataFrame, known: pd.DataFrame, guard_seconds: float) -> Array:
    """Frames that `split` would keep out of training: taken within the guard gap of a test frame, or in its file."""

    def near(moments: pd.Series, sealed: pd.Series) -> Array:
        line = np.sort(sealed.dropna())
        return np.asarray(
            np.searchsorted(line, moments - guard_seconds) < np.searchsorted(line, moments + guard_seconds, "right")
        )

    test = known[known.source == "test"]
    barred = near(new.time, test.time)
    for file_hash, sealed in test[test.number >= 0].groupby("file_hash"):
        whole = sealed.path.str.startswith("test/").any()
        barred |= (new.file_hash == file_hash).to_numpy() & (whole | near(new.elapsed, sealed.elapsed))
    return barred


class Twins:
    """Which held frames each new one might be a twin of. Pixels are only compared once it is about to be picked."""

    def __init__(self, new: Adapted, known: Adapted, tolerance: float) -> None:
        self.places, self.tolerance = new.places + known.places, tolerance
        both = pd.concat([new.frames, known.frames])
        self.thumbnails, rows = thumbnails_of(both), np.arange(len(both))
        count = len(new.frames)
        self.pairs = twins.propose(both.phash.to_numpy(), self.thumbnails, rows[:count], rows[count:], tolerance)
        self.exact = new.frames.pixel_hash.isin(known.frames.pixel_hash).to_numpy()

    def is_twin(self, row: int, picked: list[int]) -> bool:
        """Of a held frame, or of one of the new ones that are `picked`."""
        close = twins.thumbnail_distance(self.thumbnails[picked], self.thumbnails[row]) <= self.tolerance / 2
        others = [*self.pairs[self.pairs[:, 0] == row, 1], *np.array(picked, int)[close]]
        picture = self.places[row].picture()
        return self.exact[row] or any(twins.alike(picture, self.places[o].picture(), self.tolerance) for o in others)
