"""Turn every label into rows of one box table."""

from botsight import paths, settings, stage, tables
from botsight.tasks import choice


def main() -> None:
    task = choice.current()
    ingested = {name: tables.read(paths.INGESTED, name) for name in ("frames", "label_files", "lists")}
    tables.write(paths.CONVERTED, **task.labels(paths.RAW, ingested, settings.load(settings.Convert)))


if __name__ == "__main__":
    stage.run("convert", main)
