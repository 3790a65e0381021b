import random
import re
import shutil
from collections import Counter

import cv2
import pytest
from scenes import frame, noisy, put, scene, session, stamp, texture

from botsight import cli
from botsight.errors import BotsightError


def sides(frames, key="session"):
    found = {}
    for row in frames.values():
        if row["split"] in ("train", "valid"):
            found.setdefault(row[key], set()).add(row["split"])
    return found


def counts(frames):
    return Counter(row["split"] for row in frames.values())


@pytest.mark.parametrize(
    ("ratio", "share"), [("8:2", 0.2), ("8:1:1", 1 / 9), ("7:3", 0.3), ("60/20/20", 0.25), ([0.5, 0.5], 0.5)]
)
def test_whole_sessions_in_any_ratio(ws, ratio, share):
    for number in range(18):
        session(f"robot/s{number}", 4, number)
    ws.set(split={"ratio": ratio})
    frames = ws.stages()
    assert all(len(own) == 1 for own in sides(frames).values())
    assert counts(frames)["valid"] == pytest.approx(72 * share, abs=2)
    assert counts(frames)["dropped"] == 0


@pytest.mark.parametrize("count", [14, 40, 200])
def test_one_session_is_cut_into_blocks_with_a_guard_gap(ws, count):
    session("robot/s", count, 1)
    line = "".join(row["split"][0] for row in ws.stages().values())
    assert not re.search(r"t.{0,4}v|v.{0,4}t", line)
    assert 0.1 <= line.count("v") / (line.count("v") + line.count("t")) <= 0.35
    assert line.count("d") <= max(10, 0.15 * count)


def test_too_few_frames_get_an_explanation(ws):
    session("robot/s", 4, 1)
    assert "no-valid" in ws.findings()
    assert counts(ws.frames()) == {"train": 4}
    with pytest.raises(BotsightError, match="too few frames to fill valid"):
        ws.stages("train")


def test_recordings_in_one_folder_are_cut_at_pauses(ws):
    for number in range(5):
        session("robot/all", 10, number, start=3600 * number)
    line = "".join(row["split"][0] for row in ws.stages().values())
    assert sorted(line[start : start + 10] for start in range(0, 50, 10)) == ["t" * 10] * 4 + ["v" * 10]


def test_blocks_are_cut_at_scene_changes(ws):
    lengths = [17, 23, 19, 21, 20]
    rooms = [room for room, length in enumerate(lengths) for _ in range(length)]
    for index, room in enumerate(rooms):
        pixels = texture(room)
        pixels[40:52, index : index + 12] = 255 * (index % 2)
        frame(f"robot/s/f{index}.png", pixels, [(0, index, 40, index + 12, 52)])
    frames = list(ws.stages().values())
    assert "valid" in {row["split"] for row in frames}
    for room in range(5):
        assert len({row["split"] == "train" for row, own in zip(frames, rooms, strict=True) if own == room}) == 1


def test_simultaneous_cameras_and_rooms_stay_together(ws):
    for match in range(6):
        for camera in range(2):
            session(f"robot/match{match}/cam{camera}", 5, 2 * match + camera, start=3600 * match)
    ws.set(split={"groups": {"hall": ["robot/match[0-2]"]}, "ratio": "7:3"})
    frames = ws.stages()
    by_session = sides(frames)
    assert all(by_session[f"robot/match{m}/cam0"] == by_session[f"robot/match{m}/cam1"] for m in range(6))
    assert len(set().union(*(by_session[f"robot/match{m}/cam0"] for m in range(3)))) == 1
    assert counts(frames) == {"train": 40, "valid": 20}


def test_a_pattern_names_sessions(ws):
    for index in range(20):
        frame(f"robot/dump/{index}_run{index % 5}.png", *scene(index))
    ws.set(ingest={"session_pattern": r"_(run\d+)"})
    by_session = sides(ws.stages())
    assert sorted(by_session) == [f"robot/run{number}" for number in range(5)]
    assert sorted(map(sorted, by_session.values())) == [["train"]] * 4 + [["valid"]]


def test_train_gets_every_class_first_and_valid_all_it_can(ws):
    ws.set(convert={"classes": ["disc", "square", "rare", "unique"]})
    for number in range(10):
        session(f"robot/s{number}", 5, number)
    for number, class_id in ((3, 2), (7, 2), (3, 3)):
        frame(f"robot/s{number}/x{class_id}.png", scene(90_000 + number + class_id)[0], [(class_id, 1, 1, 30, 30)])
    found = ws.findings()
    assert "missing-from-train" not in found
    assert found["missing-from-valid"] == ["unique"]


@pytest.mark.parametrize(("per_session", "sources"), [(30, {"robot"}), (4, {"robot", "phone"})])
def test_valid_is_drawn_from_the_robot_first(ws, per_session, sources):
    for number in range(5):
        session(f"robot/s{number}", per_session, number)
        session(f"phone/s{number}", 12, 10 + number)
    assert {row["source"] for row in ws.stages().values() if row["split"] == "valid"} == sources


def test_augmented_copies_stay_in_one_split(ws):
    for index in range(60):
        frame(f"phone/export/{['train', 'valid'][index % 2]}/x{index // 3}_jpg.rf.{index:032x}.png", *scene(index))
    frames = ws.stages()
    assert counts(frames)["valid"] > 0
    for family in range(20):
        assert not {"train", "valid"} <= {row["split"] for path, row in frames.items() if f"/x{family}_" in path}


def test_an_untimed_failure_frame_cut_from_the_test_recording_is_kept_out(ws):
    wall = texture(7, (400, 96))
    view = lambda index: cv2.getRectSubPix(wall, (128, 96), (64 + 3 * index, 47.5))  # noqa: E731
    for index in range(0, 40, 4):
        frame(f"test/t/frame{index}.png", view(index), [])
    frame("failures/b/frame10.png", view(10), [])
    frame("failures/b/frame11.png", *scene(1))
    frames = ws.stages()
    assert "too close to the test frame" in frames["failures/b/frame10.png"]["reason"]
    assert frames["failures/b/frame11.png"]["split"] == "train"


def test_only_resplit_deals_afresh(ws):
    for number in range(10):
        session(f"robot/s{number}", 3, number)
    first = ws.stages()
    ws.set(split={"seed": 3, "ratio": "1:1"})
    assert ws.stages() == first
    (ws / "stages").mkdir()
    cli.main(["resplit"])
    assert counts(ws.stages())["valid"] == 15


@pytest.mark.parametrize(("row", "message"), [("<<<<<<< HEAD", "line 2"), ("3,a,b,c,d,1", "newer botsight")])
def test_a_record_that_cannot_be_read_is_left_alone(ws, row, message):
    session("robot/s", 3, 1)
    (ws / "data/splits.csv").write_text(text := f"format,path,frame,split,label,classes\n{row}\n")
    with pytest.raises(BotsightError, match=message):
        ws.stages()
    assert (ws / "data/splits.csv").read_text() == text


class History:
    """Random additions and removals. It knows each file's recording and moment, which botsight has to work out."""

    def __init__(self, seed):
        self.rng, self.timed = random.Random(seed), seed % 2
        self.origin, self.lengths = {}, {}

    def write(self, folder, recording, index, twin=False):
        name = f"{folder}/r{recording}_{stamp(3600 * recording + index) if self.timed else index}.png"
        pixels, boxes = scene(1000 * recording + index)
        frame(name, noisy(pixels, 2, len(self.origin)) if twin else pixels, boxes)
        self.origin[name] = recording, index

    def record(self, source=None):
        recording = len(self.lengths)
        folder = f"{source or self.rng.choice(['robot', 'robot', 'phone', 'test'])}/s{recording}"
        self.lengths[recording] = folder, 0
        self.extend(recording)

    def extend(self, recording=None):
        recording = self.rng.choice(list(self.lengths)) if recording is None else recording
        folder, start = self.lengths[recording]
        self.lengths[recording] = folder, start + self.rng.choice([3, 15, 40])
        for index in range(start, self.lengths[recording][1]):
            self.write(folder, recording, index)

    def fail(self):
        batch = f"failures/b{len(self.origin)}"
        for name in self.rng.sample(sorted(self.origin), min(3, len(self.origin))):
            recording, index = self.origin[name]
            # Without a clock, only the picture itself can tell where a frame came from.
            later = self.timed and self.rng.random() < 0.3
            self.write(batch, recording, self.lengths[recording][1] if later else index, self.rng.random() < 0.5)

    def copy(self):
        self.write(f"robot/a{len(self.origin)}", *self.origin[self.rng.choice(sorted(self.origin))], twin=True)

    def remove(self):
        folder = self.rng.choice(sorted({name.rpartition("/")[0] for name in self.origin} - {"robot/s0"}) or [None])
        for name in [name for name in self.origin if name.rpartition("/")[0] == folder]:
            del self.origin[name]
        if folder:
            shutil.rmtree(f"data/raw/{folder}")


@pytest.mark.parametrize("seed", range(8))
def test_no_leak_and_no_move_over_random_histories(ws, seed):
    history, dealt = History(seed), {}
    history.record("robot")
    history.record("test")
    for _ in range(9):
        history.rng.choice([history.record] * 3 + [history.fail] * 2 + [history.extend, history.copy, history.remove])()
        frames = ws.stages()
        assert frames.keys() == history.origin.keys()
        used = {
            split: [path for path, row in frames.items() if row["split"] == split]
            for split in ("train", "valid", "test")
        }
        assert used["test"] == [path for path in frames if path.startswith("test/")]
        held = {split: {history.origin[path] for path in used[split]} for split in ("valid", "test")}

        def near(path, split):
            recording, index = history.origin[path]
            return any((recording, index + step) in held[split] for step in range(-2, 3))  # noqa: B023

        assert [path for path in used["train"] if near(path, "valid") or near(path, "test")] == []
        assert [path for path in used["valid"] if near(path, "test")] == []
        for path, row in frames.items():
            if path.startswith("failures/"):
                assert row["split"] == "train" or "test frame" in row["reason"]
            elif row["split"] in ("train", "valid"):
                assert dealt.setdefault(path, row["split"]) == row["split"]
    record = (ws / "data/splits.csv").read_bytes()
    assert ws.stages() == frames
    assert (ws / "data/splits.csv").read_bytes() == record


def test_a_failure_frame_trains_and_its_valid_neighbours_are_dropped_by_name(ws):
    for number in range(5):
        session(f"robot/s{number}", 20, number)
    valid = [path for path, row in ws.stages().items() if row["split"] == "valid"]
    for suffix in ("png", "txt"):
        put(f"failures/b/hard.{suffix}", (ws / "data/raw" / f"{valid[10][:-3]}{suffix}").read_bytes())
    frames = ws.stages()
    assert frames["failures/b/hard.png"]["split"] == "train"
    assert [path for path in valid if frames[path]["reason"].endswith("failures/b/hard.png")] == valid[5:16]
