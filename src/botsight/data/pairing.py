"""Which label file belongs to which image: the nearest one with the same stem, in any usual layout."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from botsight.data.listing import ancestors, split_name

Nearness = tuple[int, int]


@dataclass
class Pairing:
    """`labels` gives each image its nearest label files. `faults` names the images whose label cannot be told."""

    labels: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[str, str] = field(default_factory=dict)
    orphans: list[str] = field(default_factory=list)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _unmatched(own: list[set[str]], others: list[set[str]]) -> int:
    """How many folders, given as their words, have no counterpart such as `day1_labels` is to `day1`."""
    return sum(not any(words <= other or other <= words for other in others) for words in own)


def _nearness(label_folder: str, image_folder: str) -> Nearness | None:
    """Folders shared from the top, then words shared below them: `images/run1` is nearest to `labels/run1`.

    Numbered frames share their stems with every other recording, so there is none between `run1` and `run2`, or
    between paths that part ways twice, as `hall/labels/train` and `yard/images/train` do.
    """
    a, b = label_folder.split("/"), image_folder.split("/")
    depth = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    below_a, below_b = ([set(re.findall(r"[^\W_]+", _key(name))) for name in parts[depth:]] for parts in (a, b))
    words_a, words_b = set[str]().union(*below_a), set[str]().union(*below_b)
    series_a, series_b = ({re.sub(r"\d+", "#", w) for w in only} for only in (words_a - words_b, words_b - words_a))
    if series_a & series_b or min(_unmatched(below_a, below_b), _unmatched(below_b, below_a)) > 1:
        return None
    return depth, len(words_a & words_b)


def pair(images: Iterable[str], labels: Iterable[str]) -> Pairing:
    """Pair the files of one source. A folder of labels serves only the image folders nearest to it."""
    by_stem: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    stems_in: dict[str, set[str]] = defaultdict(set)
    for image in images:
        folder, stem, suffix = split_name(image)
        for key in {_key(stem), _key(f"{stem}.{suffix}")}:
            by_stem[key][folder].append(image)
            stems_in[folder].add(key)
    image_folders = defaultdict(list)
    for folder in stems_in:
        for above in ancestors(folder):
            image_folders[above].append(folder)
    label_folders: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for label in labels:
        folder, stem, _ = split_name(label)
        label_folders[folder].append((label, stem))

    result = Pairing()
    offers: dict[tuple[str, str], list[tuple[Nearness, str]]] = defaultdict(list)
    for folder, members in label_folders.items():
        # Labels that lie among images belong to those images, or to none.
        stems = {_key(stem) for _, stem in members}
        outwards = (
            [f for f in image_folders[above] if not stems.isdisjoint(stems_in[f])] for above in ancestors(folder)
        )
        candidates = [folder] if folder in stems_in else next(filter(None, outwards), [])
        scores = {other: score for other in candidates if (score := _nearness(folder, other))}
        best = max(scores.values(), default=(0, 0))
        nearest = {other for other, score in scores.items() if score == best}
        for label, stem in members:
            places = by_stem.get(_key(stem), {})
            owners = sorted(image for other in nearest & places.keys() for image in places[other])
            owners = [image for image in owners if stem in (split_name(image)[1], image.rpartition("/")[2])] or owners
            if not owners:
                result.orphans.append(label)
            elif len(owners) == 1:
                offers[owners[0], split_name(label)[2]].append((best, label))
            else:
                for image in owners:
                    result.faults[image] = f"{label} could belong to {' or '.join(owners[:3])}; rename one of them"
    for (image, _), offered in offers.items():
        best = max(offered)[0]
        result.labels[image] += sorted(label for score, label in offered if score == best)
    return result


def _under(images: list[str], folder: str) -> list[str]:
    return images[bisect_left(images, f"{folder}/") : bisect_left(images, f"{folder}0")]


def pair_entries(images: list[str], file: str, names: list[str]) -> Pairing:
    """Pair the images that one label file names with those around it. `images` is sorted.

    A name is only ever compared with the images found. It is never opened, so it cannot lead outside the data.
    """
    folder, stem, _ = split_name(file)
    anchor = next((above for above in ancestors(folder) if _under(images, above)), folder)
    around = _under(images, anchor)
    exact, base_names = set(around), {_key(image.rpartition("/")[2]) for image in around}
    result, stand_ins = Pairing(), {}
    for number, name in enumerate(names):
        *folders, base = name.replace("\\", "/").strip("/").split("/")
        if (direct := "/".join([folder, *folders, base])) in exact:
            result.labels[direct].append(name)
            continue
        if _key(base) not in base_names:
            # Label Studio puts eight hexadecimal digits before the name of an upload.
            base = re.sub(r"^[0-9a-f]{8}-", "", base)
        # As if it were a label file in a folder named by all that hints at the image's place.
        hints = " ".join([folder.removeprefix(anchor).replace("/", " "), stem, *folders])
        stand_ins[f"{anchor}/{hints}/{base}.{number}"] = name
    paired = pair(around, stand_ins)
    for image, found in paired.labels.items():
        result.labels[image] += [stand_ins[stand_in] for stand_in in found]
    result.orphans = [stand_ins[stand_in] for stand_in in paired.orphans]
    result.faults = dict.fromkeys(paired.faults, f"{file} names it, but another image near it has that name too")
    return result
