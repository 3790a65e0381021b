"""Whether `dvc.lock` still describes the committed data, settings and code. `dvc status` would need the data."""

import hashlib
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from botsight import paths
from botsight.errors import BotsightError
from botsight.files import decode_text
from botsight.review.history import LOCK


def _load(path: Path) -> dict[str, Any]:
    """With the types that DVC gives, so that `0.10` in the settings equals `0.1` in the lock."""
    try:
        content = YAML(typ="safe").load(decode_text(path.read_bytes())) if path.exists() else {}
    except (YAMLError, UnicodeDecodeError):
        content = None
    if not isinstance(content, dict):
        raise BotsightError(f"{path} is damaged. Restore it from git.")
    return content


def _value(document: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _md5(path: Path) -> str | None:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() if path.is_file() else None


def stale_stages() -> dict[str, str]:
    """Each stage that `dvc repro` would run first, with what changed under it."""
    stages, locked = _load(Path("dvc.yaml")).get("stages", {}), _load(LOCK).get("stages", {})
    made = {out["path"]: out.get("md5") for stage in locked.values() for out in stage.get("outs", [])}
    for source in paths.SOURCES:
        for out in _load(paths.RAW / f"{source}.dvc").get("outs", []):
            made[(paths.RAW / source).as_posix()] = out.get("md5")
    documents = {file: _load(Path(file)) for file in {f for stage in locked.values() for f in stage.get("params", {})}}
    stale = {}
    for name, stage in stages.items():
        if name not in locked:
            stale[name] = "it has never run"
            continue
        changed = [] if stage.get("cmd") == locked[name].get("cmd") else ["its command"]
        for dependency in locked[name].get("deps", []):
            path = dependency["path"]
            # A part of another stage's output has no hash of its own in git. `provenance` vouches for those.
            within = any(path.startswith(f"{output}/") for output in made)
            if not within and dependency.get("md5") != (made[path] if path in made else _md5(Path(path))):
                changed.append(path)
        for file, values in locked[name].get("params", {}).items():
            changed += [f"{key} in {file}" for key, value in values.items() if _value(documents[file], key) != value]
        entries = [
            each for kind in ("outs", "metrics", "plots") for each in stage.get(kind, []) if isinstance(each, dict)
        ]
        in_git = [path for entry in entries for path, flags in entry.items() if flags.get("cache") is False]
        changed += [path for path in in_git if _md5(Path(path)) != made.get(path)]
        if changed:
            stale[name] = f"{', '.join(changed)} changed"
    return stale
