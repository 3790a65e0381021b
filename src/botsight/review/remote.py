"""What DVC's cache and remote still hold of a model and its data."""

import json
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from botsight import paths
from botsight.errors import BotsightError
from botsight.review.history import Snapshot


def stored(md5: str) -> bytes | None:
    """By hash and not by revision, because DVC misreads a remote's relative path in an old commit."""
    with Repo() as repo:
        if (cached := Path(repo.cache.local.oid_to_path(md5))).is_file():
            return cached.read_bytes()
        try:
            store = repo.cloud.get_remote_odb()
            return bytes(store.fs.cat_file(store.oid_to_path(md5)))
        except (DvcException, FileNotFoundError):
            return None


def missing_from_remote(snapshot: Snapshot, model_md5: str) -> list[str]:
    """The raw files, and the weights, that `dvc pull` could not bring back."""
    missing = []
    wanted = {str(paths.MODEL): model_md5}
    try:
        with Repo() as repo:
            store = repo.cloud.get_remote_odb()
            for source in paths.SOURCES:
                for out in snapshot.yaml(paths.RAW / f"{source}.dvc").get("outs", []):
                    if out.get("nfiles", "0") == "0":
                        continue
                    if not store.exists(out["md5"]):
                        missing.append(f"{paths.RAW / source} (all of it)")
                        continue
                    listing = json.loads(store.fs.cat_file(store.oid_to_path(out["md5"])))
                    wanted |= {f"{paths.RAW / source}/{file['relpath']}": file["md5"] for file in listing}
            held = set(store.oids_exist(list(set(wanted.values()))))
    except DvcException as error:
        raise BotsightError(f"The remote cannot be asked: {error}") from None
    return missing + [path for path, md5 in wanted.items() if md5 not in held]
