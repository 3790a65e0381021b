"""Drop near-duplicates, and find which other frames are copies or neighbours of each other."""

from botsight import paths, settings, stage, tables
from botsight.data.dedupe import dedupe


def main() -> None:
    tables.write(paths.DEDUPED, **dedupe(paths.RAW, paths.ADAPTED, settings.load(settings.Dedupe)))


if __name__ == "__main__":
    stage.run("dedupe", main)
