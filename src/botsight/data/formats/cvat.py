"""CVAT XML 1.1, for images and for video. A frame of the task without a shape is a background."""

import math
import re
from collections import defaultdict
from itertools import pairwise

from lxml import etree

from botsight.data.formats.annotation import (
    Annotation,
    Box,
    Entries,
    add_entry,
    declared_size,
    envelope,
    is_true,
    no_box,
    number,
)
from botsight.data.formats.voc import parse_xml
from botsight.data.layout import frame_name
from botsight.errors import FileFault

MAX_FRAMES = 500_000


def _box(shape: etree._Element, label: str | None) -> Box:
    where = f"line {shape.sourceline}"
    if not label:
        raise FileFault(f"{where}: the <{shape.tag}> has no label")

    def values(*names: str) -> list[float]:
        return [number(shape.get(name), f"{where}, {name}") for name in names]

    if shape.tag == "box":
        x1, y1, x2, y2 = values("xtl", "ytl", "xbr", "ybr")
    elif shape.tag == "ellipse":
        x, y, rx, ry = values("cx", "cy", "rx", "ry")
        x1, y1, x2, y2 = x - rx, y - ry, x + rx, y + ry
    elif shape.tag == "mask":
        x1, y1, width, height = values("left", "top", "width", "height")
        x2, y2 = x1 + width, y1 + height
    elif shape.tag == "polygon":
        points = [number(word, where) for word in re.split("[;,]", shape.get("points", ""))]
        if len(points) % 2:
            raise FileFault(f"{where}: the polygon's points are not pairs")
        x1, y1, x2, y2 = envelope(points[::2], points[1::2])
    else:
        return no_box(label, shape.tag, where)
    if (degrees := number(shape.get("rotation", "0"), where) % 180) and x1 < x2 and y1 < y2:
        cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
        x, y, rx, ry = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
        reach = math.hypot if shape.tag == "ellipse" else float.__add__
        rx, ry = reach(rx * cos, ry * sin), reach(rx * sin, ry * cos)
        x1, y1, x2, y2 = x - rx, y - ry, x + rx, y + ry
    flags = {each.get("name", "").lower() for each in shape.iterchildren("attribute") if is_true(each.text)}
    return Box(label, (x1, y1, x2, y2), where, bool(flags & {"difficult", "is_crowd"}), "is_crowd" in flags)


def _annotation(
    shapes: list[tuple[etree._Element, str | None]], width: str | None, height: str | None
) -> Annotation | str:
    try:
        return Annotation([_box(*each) for each in shapes], True, declared_size(width, height))
    except FileFault as fault:
        return str(fault)


def _whole(text: str | None, what: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text or ""):
        raise FileFault(f"{what} is {text!r}, not a frame number")
    return int(text or "")


def _video(root: etree._Element) -> Entries:
    tasks = [each for each in root.iterfind("meta//*") if each.tag in ("task", "job")]
    if len(tasks) != 1:
        raise FileFault("has tracks of several tasks, or of none; export each video's task on its own")
    first, last = (_whole(tasks[0].findtext(name), f"<{name}>") for name in ("start_frame", "stop_frame"))
    step = max(1, _whole((tasks[0].findtext("frame_filter") or "1").removeprefix("step="), "<frame_filter>"))
    frames = range(first, last + 1, step)
    if len(frames) > MAX_FRAMES:
        raise FileFault(f"has {len(frames)} frames, past the limit of {MAX_FRAMES}")
    shapes = defaultdict(list)
    for track in root.iterchildren("track"):
        steps = sorted(((_whole(s.get("frame"), f"line {s.sourceline}: frame"), s) for s in track), key=lambda s: s[0])
        for frame, shape in steps:
            if not is_true(shape.get("outside")):
                if frame not in frames:
                    raise FileFault(f"line {shape.sourceline}: frame {frame} is not one of the task's")
                shapes[frame].append((shape, track.get("label")))
        if any(
            after - frame > step and not is_true(shape.get("outside")) for (frame, shape), (after, _) in pairwise(steps)
        ):
            raise FileFault(
                f"line {track.sourceline}: the track has key frames only; export it as 'CVAT for video 1.1'"
            )
    size = root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height")
    # The folder is the video's name, by which the frames find it among others.
    video = (root.findtext("meta//source") or "").rpartition(".")[0]
    return {f"{video}/{frame_name(frame)}": _annotation(shapes.get(frame, []), *size) for frame in frames}


def read(data: bytes) -> Entries:
    root = parse_xml(data)
    if root.find("image") is None:
        return _video(root)
    entries: Entries = {}
    for image in root.iterchildren("image"):
        shapes = [(shape, shape.get("label")) for shape in image if shape.tag != "tag"]
        name = f"{image.get('subset', '')}/{image.get('name', '')}"
        add_entry(entries, name, _annotation(shapes, image.get("width"), image.get("height")))
    return entries
