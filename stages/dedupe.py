"""Drop near-duplicates, and keep twins of test frames out of training."""

from botsight import paths, settings, stage, tables
from botsight.data.dedupe import dedupe


def main() -> None:
    tables.write(paths.DEDUPED, **dedupe(paths.ADAPTED, settings.load(settings.Dedupe)))


if __name__ == "__main__":
    stage.run("dedupe", main)
