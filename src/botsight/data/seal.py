"""`data/test.seal`: the content of every test image and label, and the reasons it was ever changed."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path

from botsight.data.listing import list_files
from botsight.errors import BotsightError, refuse_newer
from botsight.files import decode_text, digest, hash_file, write_json

FORMAT = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sealing:
    id: str
    date: str
    reason: str
    files: int


@dataclass(frozen=True)
class Seal:
    """`files` maps paths under `data/raw` to SHA-256. `set_aside` lists sealed frames that lie outside `test/`."""

    history: list[Sealing] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return _identify(self.files)


def _identify(files: dict[str, str]) -> str:
    return digest(sorted(files.items()))[:12]


def parse(data: bytes, name: str) -> Seal:
    try:
        content = json.loads(decode_text(data))
        refuse_newer(name, content["format"], FORMAT)
        seal = Seal(
            [Sealing(**each) for each in content["history"]], list(content["set_aside"]), dict(content["files"])
        )
    except (ValueError, KeyError, TypeError):
        raise BotsightError(f"{name} is damaged. Restore it from git.") from None
    if seal.id != (seal.history[-1].id if seal.history else _identify({})):
        raise BotsightError(f"{name} was edited by hand. Restore it from git, then use `botsight seal --reason TEXT`.")
    return seal


def read(path: Path) -> Seal:
    return parse(path.read_bytes(), str(path)) if path.exists() else Seal()


def write(path: Path, seal: Seal) -> None:
    write_json(path, {"format": FORMAT, **asdict(seal)})


def hash_afresh(raw: Path, elsewhere: list[str]) -> dict[str, str]:
    """Read every byte, past every cache: DVC trusts a file whose size and mtime are unchanged."""
    files = sorted(file for file in {*list_files(raw, "test"), *elsewhere} if (raw / file).is_file())
    with ThreadPoolExecutor() as pool:
        return dict(zip(files, pool.map(hash_file, [raw / file for file in files]), strict=True))


def differences(sealed: dict[str, str], current: dict[str, str]) -> list[str]:
    return [
        f"{'added' if file not in sealed else 'removed' if file not in current else 'changed'}: {file}"
        for file in sorted(sealed.keys() | current.keys())
        if sealed.get(file) != current.get(file)
    ]


def remind(seal: Seal, *, has_test_frames: bool) -> None:
    """Said at the start of a run, as `evaluate` only stops after the training."""
    if has_test_frames and not seal.history:
        log.warning("Note: The test set is not sealed, and will not be scored until you run `botsight seal`.")


def verify(raw: Path, seal: Seal, used: dict[str, str] | None = None) -> None:
    """Stop unless the raw test files are the sealed ones, and so are the files that the data set was `used` from."""
    changes = differences(seal.files, hash_afresh(raw, list(seal.files)))
    if changes and not seal.history:
        raise BotsightError("The test set is not sealed yet. Run `botsight seal`, then `dvc repro` again.")
    changes = changes or differences({file: seal.files[file] for file in used or {} if file in seal.files}, used or {})
    if changes:
        raise BotsightError(
            f"The test set differs from its seal {seal.id}:\n  " + "\n  ".join(changes) + "\nRestore those files, or "
            "accept them with `botsight seal --reason TEXT`. Scores from before and after are then not comparable."
        )


def renew(raw: Path, old: Seal, reason: str | None, set_aside: dict[str, list[str]]) -> Seal:
    """Seal what is there now. `set_aside` gives each frame outside `test/` its files."""
    files = hash_afresh(raw, [file for own in set_aside.values() for file in own])
    if not files and not old.files:
        raise BotsightError(
            f"There is nothing to seal in {raw / 'test'}. Copy labelled robot recordings there, "
            "or let `botsight seal --set-aside` take some of those in data/raw/robot."
        )
    changes = differences(old.files, files)
    if not changes:
        return old
    if old.history and not (reason or "").strip():
        listed = "\n  ".join(changes)
        raise BotsightError(f"The test set has changed:\n  {listed}\nSay why: `botsight seal --reason TEXT`.")
    sealing = Sealing(_identify(files), date.today().isoformat(), reason or "first seal", len(files))
    return Seal([*old.history, sealing], sorted(set_aside), files)
