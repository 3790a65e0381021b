"""The stages from `ingest` to `dedupe`, run aside: commands get their tables and leave DVC's outputs alone."""

from pathlib import Path

import pandas as pd

from botsight import paths, settings, tables
from botsight.data import account, seal
from botsight.data.adapt import adapt, choose_camera
from botsight.data.dedupe import dedupe
from botsight.data.ingest import ingest
from botsight.tasks import choice


def ingest_now(set_aside: list[str]) -> dict[str, pd.DataFrame]:
    return ingest(paths.RAW, settings.load(settings.Ingest), frozenset(set_aside))


def preview(folder: Path) -> dict[str, pd.DataFrame]:
    """The tables `frames`, `boxes`, `links` and `strays`. The adapted frames are written to `folder`."""
    settings.check_all()
    ingested = ingest_now(seal.read(paths.SEAL).set_aside)
    converted = choice.current().labels(paths.RAW, ingested, settings.load(settings.Convert))
    account.write(paths.SCRATCH, converted["files"])
    camera = choose_camera(paths.RAW, converted["frames"], settings.load(settings.Adapt))
    adapt(paths.RAW, converted["frames"], converted["boxes"], camera, folder)
    deduped = dedupe(folder, settings.load(settings.Dedupe))
    return {**deduped, "boxes": tables.read(folder, "boxes"), "strays": converted["strays"]}
