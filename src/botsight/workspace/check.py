"""`botsight check`: what the pipeline would make of the raw data, before any training."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from botsight.core import paths, settings
from botsight.core.camera import Camera
from botsight.core.files import write_atomic
from botsight.data.ingest import seal_check
from botsight.data.split import leak_check
from botsight.data.split.split import split
from botsight.data.validate.validate import stop_on_faults, validate
from botsight.errors import BotsightError
from botsight.records import findings, seal, split_record
from botsight.records.schemas import SplitFrame, SplitName
from botsight.records.tables import Table
from botsight.reporting import data_view, html, session_text
from botsight.reporting.thumbnails import Album
from botsight.tasks import registry
from botsight.training import mirroring
from botsight.vcs import outputs
from botsight.workspace.preview import preview

log = logging.getLogger(__name__)


def _warn_of_broken_seal(frames: Table[SplitFrame]) -> None:
    """Only warn, since a check is how people look at a changed test set before they seal it again."""
    if not (sealed := seal.read(paths.SEAL)).history:
        return
    tested = seal_check.tested(frames[frames.split == SplitName.TEST])
    changes = seal_check.changes_on_disk(paths.RAW, sealed) or seal_check.frame_changes(sealed, tested)
    try:
        seal_check.stop_on(changes, sealed)
    except BotsightError as broken:
        log.warning("%s", broken)


def check() -> None:
    paths.SCRATCH.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=paths.SCRATCH) as name:
        folder = Path(name)
        deduped, boxes, strays = preview(folder)
        camera, classes = Camera.read(folder), settings.load(settings.Convert).classes
        mirroring.where_safe(settings.load(settings.Train), classes, registry.mirror_doubt(settings.task()))
        skipped = registry.skipped_rules(settings.task())
        faults = validate(paths.RAW, deduped, boxes, strays, camera, classes, settings.load(settings.Validate), skipped)
        record = split_record.read(paths.SPLIT_RECORD)
        own, tolerance = settings.load(settings.Split), settings.load(settings.Dedupe).tolerance
        frames, _, notes = split(deduped, boxes, folder, record, classes, own, tolerance)
        album = Album(frames, boxes, folder, classes, registry.presenter(settings.task()))
        view = data_view.DataView(album, faults + notes)
    with outputs.guarded("check", [paths.CHECK_HTML], lambda _: "Keep files of your own elsewhere."):
        write_atomic(paths.CHECK_HTML, html.page(view, None))
    by_session = pd.crosstab(frames.session, frames.split)
    by_session = by_session.reindex(index=frames.session.unique(), columns=data_view.FATES, fill_value=0)
    by_class = pd.DataFrame(view.boxes_by_class, index=["train", "valid", "test"]).T
    for title, table in (("Frames by session", by_session), ("Labels by class", by_class)):
        log.info("\n%s\n%s", title, table.rename_axis(index=None, columns=None).to_string())
    if view.closest:
        pairs = (f"{p.likeness:.3f}  {p.split}: {p.held.path}  train: {p.trained.path}" for p in view.closest)
        log.info("\nThe closest pairs across the splits, where 1 is the same coarse pattern\n%s", "\n".join(pairs))
    log.info("\n%s\n", session_text.describe(frames, deduped.moments))
    findings.announce(view.findings)
    _warn_of_broken_seal(frames)
    log.info("See the frames with their boxes in %s", paths.CHECK_HTML)
    stop_on_faults(faults)
    leak_check.stop_on_leaks(notes)
