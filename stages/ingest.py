"""Find frames, hash them, read size, orientation and time, and pair each with its labels."""

from botsight import paths, settings, stage, tables
from botsight.data import seal
from botsight.data.ingest import ingest


def main() -> None:
    set_aside = frozenset(seal.read(paths.SEAL).set_aside)
    tables.write(paths.INGESTED, **ingest(paths.RAW, settings.load(settings.Ingest), set_aside))


if __name__ == "__main__":
    stage.run("ingest", main)
