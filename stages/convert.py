"""Turn every label into rows of one box table, and account for every raw file."""

from botsight import paths, settings, stage, tables
from botsight.data import account, class_ids
from botsight.tasks import choice


def main() -> None:
    task = choice.current()
    ingested = {
        name: tables.read(paths.INGESTED, name)
        for name in ("frames", "label_files", "lists", "table_rows", "files", "strays")
    }
    converted = task.labels(paths.RAW, ingested, settings.load(settings.Convert))
    class_ids.write(converted.pop("class_ids").itertuples(index=False, name=None))
    account.write(paths.CONVERTED, converted.pop("files"))
    tables.write(paths.CONVERTED, **converted)


if __name__ == "__main__":
    stage.run("convert", main)
