"""Turn every label file into rows of one box table."""

from botsight import paths, settings, stage, tables
from botsight.data.convert import convert


def main() -> None:
    frames, label_files = tables.read(paths.INGESTED, "frames"), tables.read(paths.INGESTED, "label_files")
    tables.write(paths.CONVERTED, **convert(paths.RAW, frames, label_files, settings.load(settings.Convert)))


if __name__ == "__main__":
    stage.run("convert", main)
