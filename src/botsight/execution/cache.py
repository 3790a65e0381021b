"""The frame cache. DVC reruns a stage whole, so the stages remember their work for each frame."""

import logging
import os
import pickle
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

import diskcache

from botsight.core import paths
from botsight.core.files import digest
from botsight.errors import BotsightError
from botsight.execution import fingerprint
from botsight.execution.workers import ordered_map

BATCH = 200
DEFAULT_GB = "20"

log = logging.getLogger(__name__)


def _limit_bytes() -> int:
    gigabytes = os.environ.get("BOTSIGHT_CACHE_GB") or DEFAULT_GB
    if not gigabytes.replace(".", "", 1).isdecimal():
        raise BotsightError(f"BOTSIGHT_CACHE_GB is {gigabytes!r}; set it to a number of gigabytes, such as 20.")
    return int(float(gigabytes) * 1e9)


def _checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4)


class Store:
    """Checksummed bytes by key. Damage, a full disk or another run's lock only costs the work again."""

    def __init__(self) -> None:
        self.cache: diskcache.Cache | None = None
        with self._or_go_without():
            # Every value stays in SQLite. The oldest go first, since noting each use would make every read a write.
            options = {"disk_min_file_size": 1 << 30, "cull_limit": 0, "sqlite_synchronous": 0, "sqlite_mmap_size": 0}
            self.cache = diskcache.Cache(
                paths.CACHE, 5, size_limit=_limit_bytes(), eviction_policy="least-recently-stored", **options
            )

    @contextmanager
    def _or_go_without(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError, diskcache.Timeout:
            self.cache = None
        except sqlite3.DatabaseError, TypeError, ValueError:
            self.cache = None
            shutil.rmtree(paths.CACHE, ignore_errors=True)

    def held(self, keys: Sequence[bytes]) -> set[bytes]:
        with self._or_go_without():
            return set() if self.cache is None else {key for key in keys if key in self.cache}
        return set()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values that are there and intact."""
        found = {}
        with self._or_go_without():
            if self.cache is not None:
                found = {key: value for key in keys if isinstance(value := self.cache.get(key), bytes)}
        return {key: value[4:] for key, value in found.items() if value[:4] == _checksum(key, value[4:])}

    def put(self, values: Mapping[bytes, bytes]) -> None:
        with self._or_go_without():
            if self.cache is not None:
                with self.cache.transact():
                    for key, value in values.items():
                        self.cache.set(key, _checksum(key, value) + value)

    def close(self) -> None:
        """Past the size limit, the oldest entries are deleted."""
        with self._or_go_without():
            if self.cache is not None:
                with self.cache:
                    self.cache.cull()


def cached_map[Job, Result](
    work: Callable[[Job], Result], jobs: Mapping[str, Job], label: str, *, say: bool = False
) -> Iterator[tuple[str, Result]]:
    """Yield `(key, work(job))` in order. A key must hold all that decides the result; code and versions are added."""
    if not jobs:
        return
    code = fingerprint.of_work(work)
    keyed = [(name, bytes.fromhex(digest(code, name))[:16]) for name in jobs]
    with closing(Store()) as store:
        held = store.held([key for _, key in keyed])
        if say:
            log.info("%s: %d new, %d from the cache", label.capitalize(), len(jobs) - len(held), len(held))
        fresh = ordered_map(work, [jobs[name] for name, key in keyed if key not in held], label)
        for batch in (keyed[start : start + BATCH] for start in range(0, len(keyed), BATCH)):
            stored, new = store.get([key for _, key in batch if key in held]), {}
            try:
                for name, key in batch:
                    if key in stored:
                        yield name, pickle.loads(stored[key])
                        continue
                    result = work(jobs[name]) if key in held else next(fresh)
                    new[key] = pickle.dumps(result)
                    yield name, result
            finally:
                store.put(new)
        # Running the generator to its end shuts the workers down.
        next(fresh, None)
