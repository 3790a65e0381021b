import json
import os
import random
import shutil
from pathlib import Path

import cv2
import pytest
from scenes import frame, line_session, put, scene, session, voc_text, yolo_text

from botsight import cli
from botsight.core.params_file import set_params
from botsight.errors import BotsightError
from botsight.evaluation.evaluate import verified_seal
from botsight.records.truth import Truth
from botsight.workspace import check, seal_command

pytestmark = pytest.mark.slow


def seal(reason=None, set_aside=False):
    seal_command.seal_test_set(reason, set_aside=set_aside)


def flip_a_byte(path, rng):
    before, data = path.stat(), bytearray(path.read_bytes())
    data[rng.randrange(len(data))] ^= 1
    with path.open("r+b") as file:
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("seed", range(3))
def test_every_change_to_the_test_set_breaks_the_seal_and_no_other_does(ws, seed):
    rng, reasons = random.Random(seed), ["first seal"]
    session("test/t", 8, 1)
    seal()
    for step in range(25):
        victim = rng.choice(sorted((ws / "data/raw/test").glob("t/[!.]*")))
        change, name = rng.choice(["changed", "added", "removed", "none"]), f"test/t/{victim.name}"
        if change == "changed":
            flip_a_byte(victim, rng)
        elif change == "added":
            put(name := f"test/t/new{step}.png", victim.read_bytes())
        elif change == "removed":
            victim.unlink()
        else:
            session(f"failures/b{step}", 1, 1)
            put("test/t/.DS_Store", str(step))
            victim.touch()
        if change != "none":
            for refuse in (seal_command.check_seal, seal):
                with pytest.raises(BotsightError, match=f"{change}: {name}"):
                    refuse()
            reasons.append(f"step {step}")
            seal(reasons[-1])
        seal_command.check_seal()
    assert [each["reason"] for each in json.loads((ws / "data/test.seal").read_text())["history"]] == reasons


def test_an_unsealed_test_set_is_not_scored(ws):
    session("test/t", 2, 1)
    ws.stages()
    with pytest.raises(BotsightError, match="not sealed yet"):
        verified_seal(Truth.read(ws / "data/interim/test"), ws / "data/raw", ws / "data/test.seal")


def test_a_check_warns_of_a_broken_seal_and_of_unsafe_mirroring(ws, caplog):
    session("robot/a", 12, 2)
    session("test/t", 4, 1)
    seal()
    check.check()
    assert "differs from its seal" not in caplog.text
    (ws / "data/raw/test/t/f0.txt").write_text("")
    check.check()
    assert "changed: test/t/f0.txt" in caplog.text
    ws.set(train={"flip_pairs": [["ball", "moon"]]})
    with pytest.raises(BotsightError, match=r"train\.flip_pairs"):
        check.check()


def test_tables_made_from_other_bytes_are_not_scored(ws):
    session("test/t", 2, 1)
    seal()
    label = ws / "data/raw/test/t/f0.txt"
    sealed = label.read_bytes()
    label.write_text("")
    ws.stages()
    label.write_bytes(sealed)
    with pytest.raises(BotsightError, match=r"changed: test/t/f0\.txt"):
        verified_seal(Truth.read(ws / "data/interim/test"), ws / "data/raw", ws / "data/test.seal")


def test_a_seal_edited_by_hand_is_refused(ws):
    session("test/t", 2, 1)
    seal()
    content = json.loads((ws / "data/test.seal").read_text())
    del content["files"]["test/t/f0.png"]
    (ws / "data/test.seal").write_text(json.dumps(content))
    with pytest.raises(BotsightError, match="edited by hand"):
        seal_command.check_seal()


@pytest.mark.parametrize(("sessions", "length"), [(10, 10), (1, 150)])
def test_robot_frames_are_set_aside_in_place(ws, sessions, length):
    for number in range(sessions):
        session(f"robot/s{number}", length, number)
    ws.set(split={"ratio": "60/20/20"})
    before = ws.stages()
    seal(set_aside=True)
    after = ws.stages()
    test = [path for path, row in after.items() if row["split"] == "test"]
    assert after.keys() == before.keys()
    assert len(test) == pytest.approx(0.2 * sessions * length, rel=0.35)
    assert all(before[path]["split"] != "valid" for path in test)
    line = "".join(row["split"][:2] for row in after.values())
    assert sessions > 1 or ("trte" not in line and "tetr" not in line)
    assert verified_seal(Truth.read(ws / "data/interim/test"), ws / "data/raw", ws / "data/test.seal")
    put(test[0].replace(".png", ".txt"), "")
    with pytest.raises(BotsightError, match="changed: robot/"):
        seal_command.check_seal()
    seal("a label was wrong")
    assert [path for path, row in ws.stages().items() if row["split"] == "test"] == test


def frames_in(ws, split):
    return {path for path, row in ws.stages().items() if row["split"] == split}


def holds(ws):
    """Whether the seal holds. `seal --check` and the check before scoring must agree."""
    ws.stages()
    verdicts = set()
    for verify in (
        seal_command.check_seal,
        lambda: verified_seal(Truth.read(ws / "data/interim/test"), ws / "data/raw", ws / "data/test.seal"),
    ):
        try:
            verify()
            verdicts.add(True)
        except BotsightError as error:
            assert "differs from its seal" in str(error)
            verdicts.add(False)
    assert len(verdicts) == 1
    return verdicts.pop()


class World:
    """Robot sessions whose pictures are numbered. It writes them out, and knows what each label means."""

    SIZE = (100, 80)
    NAMES = ("disc", "square")
    FORMATS = ("yolo", "voc", "coco")

    def __init__(self, rng):
        self.rng, self.listed, self.rename, self.ignore, self.copies = rng, list(self.NAMES), {}, [], []
        self.folders = [f"s{number}" for number in range(5)]
        self.formats = [rng.choice(self.FORMATS) for _ in self.folders]
        self.stems = [f"f{number % 4}" for number in range(20)]
        self.boxes = [scene(number, self.SIZE)[1] for number in range(20)]

    def path(self, number):
        return f"robot/{self.folders[number // 4]}/{self.stems[number]}.png"

    def write(self):
        shutil.rmtree("data/raw/robot", ignore_errors=True)
        put("robot/classes.txt", "\n".join(self.listed))
        coco = {"images": [], "annotations": [], "categories": [{"id": i, "name": n} for i, n in enumerate(self.NAMES)]}
        for number, boxes in enumerate(self.boxes):
            path, kind = Path(self.path(number)), self.formats[number // 4]
            put(path, scene(number, self.SIZE)[0])
            if kind == "yolo":
                put(path.with_suffix(".txt"), yolo_text(boxes, self.SIZE))
            elif kind == "voc":
                text = voc_text([(self.NAMES[c], *xyxy) for c, *xyxy in boxes], self.SIZE)
                put(path.with_suffix(".xml"), text.replace("wrong", path.name))
            else:
                coco["images"].append({"id": number, "file_name": self.path(number).removeprefix("robot/")})
                for c, x1, y1, x2, y2 in boxes:
                    coco["annotations"].append(
                        {"image_id": number, "category_id": c, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                    )
        if coco["images"]:
            put("robot/all.json", json.dumps(coco))
        for number in self.copies:
            frame(f"robot/a copy/{number}.png", *scene(number, self.SIZE))
        set_params({"convert.rename": self.rename, "convert.ignore": self.ignore})

    def meaning(self, number):
        names = self.listed if self.formats[number // 4] == "yolo" else self.NAMES
        boxes = [(names[c], xyxy) for c, *xyxy in self.boxes[number] if names[c] not in self.ignore]
        return sorted((self.rename.get(name, name), xyxy) for name, xyxy in boxes)

    def change(self, kind, test, step):
        rng = self.rng
        number = rng.choice(test if kind != "mend a training label" else [n for n in range(20) if n not in test])
        if kind == "rename a folder":
            self.folders[number // 4] = f"{rng.choice('bz')} drive {step}"
        elif kind == "rename a file":
            self.stems[number] = f"picture{step}"
        elif kind == "swap two folders' names":
            other = rng.choice([n for n in range(20) if n not in test]) // 4
            self.folders[other], self.folders[number // 4] = self.folders[number // 4], self.folders[other]
        elif kind == "copy":
            self.copies.append(number)
        elif kind == "another format":
            self.formats[number // 4] = rng.choice(self.FORMATS)
        elif kind.startswith("mend"):
            c, x1, *rest = self.boxes[number][0]
            self.boxes[number][0] = (c, x1 + 1, *rest)
        elif kind == "class list":
            self.listed.reverse()
        elif kind == "convert.classes":
            set_params({"convert.classes": ["square", "disc"]})
        else:
            self.rename, self.ignore = ({"disc": "square"}, []) if kind == "convert.rename" else ({}, ["disc"])


CHANGES = (
    *("rename a folder", "rename a file", "swap two folders' names", "copy", "another format", "mend a test label"),
    *("mend a training label", "class list", "convert.classes", "convert.rename", "convert.ignore"),
)


@pytest.mark.parametrize("seed", range(3))
def test_the_seal_breaks_exactly_when_a_test_label_means_something_else(ws, seed):
    world = World(random.Random(seed))
    set_params({"split.ratio": "4:2:4"})
    world.write()
    seal(set_aside=True)
    chosen = frames_in(ws, "test")
    test = [number for number in range(20) if world.path(number) in chosen]
    assert 0 < len(test) < 20
    for step, kind in enumerate(world.rng.sample(CHANGES, len(CHANGES))):
        before = [world.meaning(number) for number in test]
        world.change(kind, test, step)
        world.write()
        same = before == [world.meaning(number) for number in test]
        assert holds(ws) == same, kind
        used = {path for path, row in ws.frames().items() if row["split"] in ("train", "valid")}
        assert {path for path, row in ws.frames().items() if row["split"] == "test"} == set(map(world.path, test)), kind
        assert not [path for path in used if "a copy" in path]
        if not same or world.rng.random() < 0.3:
            sealings = len(json.loads((ws / "data/test.seal").read_text())["history"])
            seal(kind)
            assert len(json.loads((ws / "data/test.seal").read_text())["history"]) == sealings + (not same)


def set_aside(ws):
    for number in range(5):
        session(f"robot/s{number}", 4, number)
    seal(set_aside=True)
    return sorted(frames_in(ws, "test"))


def write_video(path, count=6):
    video = cv2.VideoWriter(str(put(path, b"")), cv2.VideoWriter.fourcc(*"FFV1"), 4, (128, 96), False)
    for number in range(count):
        video.write(scene(500 + number)[0])
    video.release()


def test_a_class_list_added_above_set_aside_frames_breaks_the_seal(ws):
    set_aside(ws)
    put("robot/classes.txt", "disc\nsquare\n")
    assert holds(ws)
    put("robot/classes.txt", "square\ndisc\n")
    assert not holds(ws)


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"ingest.fps": 4}, "added: test/empty/hall.mkv/frame_000001"),
        ({"ingest.exclude": ["test/t/f1.png"]}, "removed: test/t/f1.png"),
        ({"convert.folders": {}}, "removed: test/empty/hall.mkv/frame_000000"),
        ({"convert.ignore": ["disc"]}, "changed: test/t/f0.png now has other labels"),
    ],
)
def test_a_setting_that_changes_what_is_tested_breaks_the_seal(ws, change, line):
    session("test/t", 2, 1)
    write_video("test/empty/hall.mkv")
    set_params({"convert.folders": {"test/empty": {"background": True}}})
    seal()
    assert holds(ws)
    set_params(change)
    assert not holds(ws)
    with pytest.raises(BotsightError, match=line):
        seal()


def test_only_the_test_rows_of_a_table_are_sealed(ws):
    set_params({"convert.task": "point", "convert.classes": ["line"], "adapt.size": "64x32"})
    line_session(ws / "data/raw/robot/lap", 100, 1)
    seal(set_aside=True)
    table = ws / "data/raw/robot/lap/points.csv"
    for split in ("train", "test"):
        name = min(frames_in(ws, split)).rpartition("/")[2]
        rows = [f"{name},1,16" if row.startswith(f"{name},") else row for row in table.read_text().splitlines()]
        table.write_text("\n".join(rows))
        assert holds(ws) == (split == "train")


def test_a_set_aside_picture_that_is_saved_again_stays_in_the_test_set(ws):
    first, *rest = set_aside(ws)
    put(again := first.replace(".png", ".jpg"), cv2.imread(f"data/raw/{first}"))
    (ws / "data/raw" / first).unlink()
    assert not holds(ws)
    assert frames_in(ws, "test") == {again, *rest}
    seal("saved as JPEG")
    assert holds(ws)


def test_set_aside_frames_that_come_back_never_train_and_their_place_is_free(ws):
    test = set_aside(ws)
    folder = Path(test[0]).parent
    session("test/t", 2, 10)
    (ws / "data/raw" / folder).rename(ws / "away")
    seal("another test set")
    assert set(session(folder, 4, 11)).isdisjoint(frames_in(ws, "test"))
    assert holds(ws)
    (ws / "away").rename(ws / "data/raw/robot/back")
    assert {f"robot/back/f{number}.png" for number in range(4)} <= frames_in(ws, "test")
    assert not holds(ws)


def test_a_reseal_does_not_empty_the_test_set_unless_told_to(ws):
    session("test/t", 2, 1)
    seal()
    with pytest.raises(BotsightError, match="this one has 2 frames"):
        seal_command.seal_test_set("no", set_aside=False, empty=True)
    shutil.rmtree(ws / "data/raw/test/t")
    with pytest.raises(BotsightError, match="No frame of the test set would be left"):
        seal("tidied up")
    (ws / "stages").mkdir()
    cli.main(["seal", "--empty", "--reason", "the camera was replaced"])
    for number in range(5):
        session(f"robot/s{number}", 4, number)
    seal("the new camera", set_aside=True)
    assert frames_in(ws, "test")
    assert holds(ws)


def test_faulty_labels_do_not_stop_the_sealing(ws, caplog):
    session("test/t", 3, 1)
    session("robot/s", 2, 2)
    for name in ("test/t/f0.txt", "robot/s/f0.txt"):
        put(name, "0 0.5 0.5 nan 0.1")
    seal()
    assert list(json.loads((ws / "data/test.seal").read_text())["frames"]) == ["test/t/f1.png", "test/t/f2.png"]
    assert "cannot be scored: test/t/f0.png" in caplog.text
