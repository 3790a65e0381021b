"""CreateML JSON, as Roboflow and labelImg write it. A box is given by its centre and size, in pixels."""

from typing import Any

from botsight.data.formats.annotation import Annotation, Box, Entries, add_entry, is_true, refuse_score
from botsight.data.formats.json_file import expecting, numbers, parse_json
from botsight.errors import FileFault


def _box(record: dict[str, Any], where: str) -> Box:
    with expecting(where):
        x, y, width, height = written = numbers(
            [record["coordinates"][key] for key in ("x", "y", "width", "height")], where
        )
        return Box(
            str(record["label"]), (x - width / 2, y - height / 2, x + width / 2, y + height / 2), where, written=written
        )


def read(data: bytes) -> Entries:
    entries: Entries = {}
    with expecting("this CreateML file"):
        for place, image in enumerate(parse_json(data), 1):
            records = image["annotation" if "annotation" in image else "annotations"]
            for record in records:
                if isinstance(record, dict):
                    refuse_score(record, f"entry {place}")
            annotation: Annotation | str
            try:
                boxes = [_box(record, f"entry {place}, box {index}") for index, record in enumerate(records, 1)]
                annotation = Annotation(boxes, in_pixels=True, verified=is_true(image.get("verified")))
            except FileFault as fault:
                annotation = str(fault)
            add_entry(entries, str(image["imagefilename" if "imagefilename" in image else "image"]), annotation)
    return entries
