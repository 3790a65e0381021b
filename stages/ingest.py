"""Find frames, hash them, read size, orientation and time, and pair each with its labels."""

from botsight import paths, settings, stage, tables
from botsight.data import seal
from botsight.data.ingest import ingest


def main() -> None:
    sealed = seal.read(paths.SEAL)
    found = ingest(paths.RAW, settings.load(settings.Ingest), frozenset(sealed.set_aside))
    seal.remind(sealed, has_test_frames=(found["frames"].source == "test").any())
    tables.write(paths.INGESTED, **found)


if __name__ == "__main__":
    stage.run("ingest", main)
