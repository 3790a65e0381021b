"""The lists that give names to YOLO class IDs: `classes.txt`, `obj.names`, `data.yaml` and their kin."""

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from botsight.data.formats.annotation import text_of
from botsight.errors import FileFault

NAMES = {"classes.txt", "_darknet.labels", "data.yaml", "data.yml", "dataset.yaml", "dataset.yml"}


def is_class_list(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name in NAMES or name.endswith(".names")


def read(path: str, data: bytes) -> dict[int, str]:
    text = text_of(data)
    if not path.lower().endswith((".yaml", ".yml")):
        return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
    try:
        content = YAML(typ="base").load(text)
    except (YAMLError, RecursionError):
        raise FileFault("not valid YAML") from None
    names = content.get("names") if isinstance(content, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(str(k).isdecimal() and isinstance(v, str) for k, v in names.items()):
        raise FileFault("has no `names` list")
    return {int(index): name for index, name in names.items()}
