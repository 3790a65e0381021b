"""A picture is known by its pixels and its recording, whatever its file is called and whatever a tool did to it."""

import random
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from drives import COPIES, FPS, NAMES, NUMBERED, UNNUMBERED, view, write_label, write_video
from scenes import frame, noisy, scene, session, texture

from botsight import cli
from botsight.data import frame_numbers, groups, neighbours, search, sequences
from botsight.errors import BotsightError
from botsight.extract import extract


def write_drive(folder, drive, indices, names="plain", hall=None, picture=None):
    """Returns each frame's number by its path."""
    rng, written = random.Random(f"{folder}{drive}"), {}
    for index in indices:
        path = f"{folder}/{NAMES[names](rng, drive, index)}.png"
        frame(path, *(picture(index) if picture else view(drive, index, hall)))
        written[path] = index
    return written


def by_split(frames, numbers):
    found = {name: [] for name in ("train", "valid", "test", "dropped")}
    for path, number in numbers.items():
        found[frames[path]["split"]].append(number)
    return found


def distance(ones, others):
    return min(abs(one - other) for one in ones for other in others)


@pytest.mark.parametrize("names", NUMBERED)
def test_a_frames_number_is_read_wherever_it_stands(names):
    rng = random.Random(0)
    for count in (5, 40, 3000):
        indices = rng.sample(range(count), count)
        found = frame_numbers.numbered([NAMES[names](rng, 1, index) for index in indices])
        assert [index for _, index in sorted(zip([each.key for each in found], indices, strict=True))] == sorted(
            indices
        )


@pytest.mark.parametrize(
    "stems",
    [
        [f"run{run}_frame{index}" for run in (1, 2, 10) for index in range(12)],
        [f"{index}_run{run}" for run in (1, 2) for index in range(12)],
        [f"{run}_{index:04}" for run in ("ab12cd34", "ef567890") for index in range(12)],
        [f"{('left', 'right', 'none')[index * 7 % 3]}_{index}" for index in range(30)],
        [f"20250114-frame_{index}" for index in range(5)] + [f"20250115-frame_{index}" for index in range(5)],
        [f"{minute}_{second}_{(37 * second + 11 * minute) % 1000}" for minute in (8, 9) for second in range(0, 60, 7)],
        ["frame_1", "0a1b2c3d-frame_2", "frame_3"],
    ],
    ids=range(7),
)
def test_several_recordings_in_a_folder_are_not_interleaved(stems):
    keys = [each.key for each in frame_numbers.numbered(stems)]
    assert keys == sorted(keys)


@pytest.mark.parametrize("names", ["label studio", "random prefix"])
def test_a_numbered_recording_keeps_its_guard_gap_though_no_picture_shows_the_order(ws, names):
    numbers = write_drive("robot/s", 1, range(60), names, picture=scene)
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"], found["valid"]) == 6


@pytest.mark.parametrize("names", [*UNNUMBERED, "shuffled numbers"])
def test_pictures_give_the_order_where_names_do_not(ws, names):
    if names in NAMES:
        numbers = write_drive("robot/s", 1, range(80), names)
    else:
        order = random.Random(0).sample(range(80), 80)
        numbers = {
            path: order[n]
            for path, n in write_drive("robot/s", 1, range(80), picture=lambda n: view(1, order[n])).items()
        }
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"], found["valid"]) > 2
    assert len(found["train"]) >= 52
    assert len(found["valid"]) >= 10


@pytest.mark.parametrize("names", ["plain", "roboflow", "label studio", "uuid"])
@pytest.mark.parametrize("test", [(10, 40, 70), range(30, 45), range(78, 90)], ids=["single", "stretch", "end"])
def test_test_frames_cut_from_a_recording_take_their_neighbours_along(ws, names, test):
    numbers = write_drive("test/t", 1, test, names) | write_drive("robot/s", 1, sorted({*range(90)} - {*test}), names)
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"] + found["valid"], found["test"]) > (5 if names in NUMBERED else 2)
    assert len(found["train"]) >= 28


def test_augmented_copies_do_not_narrow_the_guard_gap(ws):
    numbers = write_drive("test/t", 1, [0], "roboflow")
    for part, copy in (("train", "same"), ("valid", "mirrored"), ("train/images", "darker")):
        numbers |= write_drive(
            f"robot/s/{part}", 1, range(1, 60), "roboflow", picture=lambda n, copy=copy: COPIES[copy](*view(1, n))
        )
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"], found["valid"]) == 6
    assert distance(found["train"] + found["valid"], found["test"]) > 5


def test_numbers_still_count_when_two_look_alike_drives_were_dealt_to_folders(ws):
    rng, numbers = random.Random(0), {}
    for drive in (1, 2):
        for index in range(60):
            frame(path := f"robot/s/{rng.choice(['train', 'valid'])}/run{drive}_{index}.png", *view(drive, index, 9))
            numbers[path] = 1000 * drive + index
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"], found["valid"]) > 5


@pytest.mark.parametrize("dealt", ["at random", "in stretches", "by name"])
def test_a_drive_that_was_dealt_to_folders_and_numbered_anew_in_each_does_not_leak(ws, dealt):
    rng, folders = random.Random(0), {}
    for index in range(120):
        choice = rng.choices("aab") if dealt != "in stretches" else "ab"[index // 30 % 2]
        folders.setdefault(f"robot/s/{'train' if choice[0] == 'a' else 'valid'}", []).append(index)
    numbers = {}
    for folder, own in folders.items():
        for number, index in enumerate(own):
            frame(path := f"{folder}{'_' if dealt == 'by name' else '/'}{number}.png", *view(1, index))
            numbers[path] = index
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"], found["valid"]) > 2
    # Names that differ are believed, so the sparser of them widens the guard gap.
    assert len(found["train"]) > (50 if dealt == "by name" else 70)


@pytest.mark.parametrize(("first", "kept_out"), [(1000, True), (2000, False)])
def test_rotated_roboflow_copies_follow_their_originals_but_not_mere_namesakes(ws, first, kept_out):
    turn = cv2.getRotationMatrix2D((64, 48), 15, 1)
    for index in range(12):
        frame(f"test/t/img{index}.png", scene(1000 + index)[0], [])
        copy = cv2.warpAffine(scene(first + index)[0], turn, (128, 96))
        frame(f"failures/b/img{index}_png.rf.{index:032x}.png", copy, [])
    dropped = [row["split"] == "dropped" for path, row in ws.stages().items() if path.startswith("failures/")]
    assert all(dropped) if kept_out else sum(dropped) <= 2


def test_test_frames_that_were_numbered_anew_are_placed_by_their_pictures(ws):
    numbers = write_drive("robot/s", 1, sorted({*range(120)} - {20, 60, 100}))
    numbers |= {
        p: 40 * n + 20
        for p, n in write_drive("test/t", 1, range(3), "number first", picture=lambda n: view(1, 40 * n + 20)).items()
    }
    found = by_split(ws.stages(), numbers)
    assert distance(found["train"] + found["valid"], found["test"]) > 2


@pytest.mark.parametrize("names", ["plain", "clock", "uuid"])
def test_other_drives_through_the_same_hall_stay_usable(ws, names):
    write_drive("test/t", 1, range(60), names, hall=9)
    for drive in (2, 3, 4, 5):
        write_drive(f"robot/s{drive}", drive, range(60), names, hall=9)
    counts = Counter(row["split"] for row in ws.stages().values())
    assert counts["train"] >= 150
    assert counts["valid"] >= 35


def test_failure_frames_of_another_room_train_though_it_has_the_test_rooms_light_and_edges(ws):
    write_drive("test/t", 1, range(0, 120, 6))
    for index in range(0, 120, 12):
        pixels, boxes = view(1, index)
        # Rolled within each tile, a picture keeps its spread of gray levels and shows another view.
        tiles = np.roll(pixels.reshape(4, 24, 4, 32), (12, 16), (1, 3)).reshape(96, 128)
        frame(f"failures/b/{UNNUMBERED['uuid'](random.Random(index), 2, index)}.png", tiles, boxes)
    assert {row["split"] for path, row in ws.stages().items() if path.startswith("failures/")} == {"train"}


@pytest.mark.parametrize("names", ["plain", "uuid"])
def test_a_slow_pan_and_its_mirror_image_do_not_become_one_group(ws, names):
    wall = texture(3, (256, 96))

    def pan(index):
        return cv2.getRectSubPix(wall, (128, 96), (64 + index / 2, 47.5)), [(0, 1, 1, 30, 30)]

    write_drive("robot/s", 1, range(240), names, picture=pan)
    write_drive("robot/mirrored", 1, range(1, 240, 2), names, picture=lambda index: COPIES["mirrored"](*pan(index)))
    counts = Counter(row["split"] for row in ws.stages().values())
    assert counts["train"] > 2 * counts["valid"] > 10
    assert pd.read_parquet(ws / "data/interim/dedupe/frames.parquet").group.value_counts().max() < 90


def test_groups_are_connected_components_unless_a_chain_is_long():
    assert groups.components(6, [(4, 0)], [(1, 3), (3, 5), (4, 2)]).tolist() == [0, 1, 0, 1, 0, 1]
    assert groups.components(9, [], list(pairwise(range(9)))).tolist() == [0, 0, 0, 0, 4, 4, 4, 4, 8]


def test_every_kind_of_copy_of_a_test_frame_is_kept_out(ws):
    session("test/t", 10, 1)
    session("robot/s", 20, 2)
    for number, (kind, copy) in enumerate(COPIES.items()):
        frame(f"{('phone', 'robot', 'failures')[number % 3]}/{kind}/a.jpg", *copy(*scene(1000 + number)))
    frames = ws.stages()
    reasons = [row["reason"] for path, row in frames.items() if path.endswith("a.jpg")]
    assert sorted(reason.rpartition("test frame ")[2] for reason in reasons) == [f"test/t/f{n}.png" for n in range(9)]
    assert sum(row["split"] == "train" for row in frames.values()) >= 10


def test_a_cropped_roboflow_copy_of_a_test_frame_is_kept_out_by_its_name_and_scene(ws):
    frame("test/u/hall.png", *view(2, 0))
    frame("phone/a/hall_png.rf.0a1b.jpg", cv2.resize(view(2, 0)[0][3:-3, 4:-4], (128, 96)), [])
    frame("phone/b/hall_png.rf.2c3d.jpg", *scene(5))
    frames = ws.stages()
    assert frames["phone/a/hall_png.rf.0a1b.jpg"]["reason"] == "a copy of the test frame test/u/hall.png"
    assert frames["phone/b/hall_png.rf.2c3d.jpg"]["split"] == "train"


def test_a_fixed_camera_with_a_small_object_elsewhere_is_no_copy(ws):
    for number, source in enumerate(["test/t", "robot/s"]):
        pixels = texture(1) + np.uint8(20 * number)
        pixels[40:48, 20 + 50 * number : 28 + 50 * number] = 255
        frame(f"{source}/20250101_1{number}0000.png", pixels, [])
    assert [row["split"] for row in ws.stages().values()] == ["train", "test"]


def five_sessions(ws):
    for number in range(5):
        session(f"robot/s{number}", 12, number)
    path = next(path for path, row in ws.stages().items() if row["split"] == "valid" and path.endswith("f6.png"))
    return path, scene(1000 * int(path[7]) + 6)


@pytest.mark.parametrize("seed", range(4))
def test_one_picture_three_times_with_two_labels_stays_on_one_side(ws, seed):
    ws.set(split={"seed": seed, "ratio": "1:1"})
    pixels, boxes = scene(77)
    for number in range(4):
        session(f"robot/s{number}", 6, number)
        if number:
            frame(f"robot/s{number}/x.png", pixels, boxes[:1] if number == 1 else boxes)
    assert not {"train", "valid"} <= {row["split"] for path, row in ws.stages().items() if path.endswith("x.png")}


def test_a_copy_with_another_label_follows_its_original_whichever_twin_stands_for_it(ws):
    path, (pixels, boxes) = five_sessions(ws)
    frame("robot/noisy/x.png", noisy(pixels, 3), boxes[:1])
    frame("robot/a/x.png", pixels, boxes)
    frames = ws.stages()
    assert frames[path]["split"] == "valid"
    assert "train" not in (frames["robot/noisy/x.png"]["split"], frames["robot/a/x.png"]["split"])


def test_an_altered_copy_in_a_failure_batch_takes_the_originals_neighbours_out_of_valid(ws):
    path, picture = five_sessions(ws)
    frame("failures/b/x.jpg", *COPIES["all at once"](*picture))
    frames = ws.stages()
    assert frames["failures/b/x.jpg"]["split"] == "train"
    assert [p for p, row in frames.items() if row["split"] == "valid"] == [path.replace("f6", "f0")]


def test_a_session_that_comes_back_renamed_and_resized_keeps_its_sides(ws):
    ws.set(split={"ratio": "1:1"})
    for number in range(10):
        session(f"robot/s{number}", 3, number)
    before = {int(path[7]): row["split"] for path, row in ws.stages().items()}
    shutil.rmtree(ws / "data/raw/robot")
    for number in range(10):
        for index in range(3):
            frame(f"robot/v{number}/{index}.jpg", *COPIES["stretched"](*scene(1000 * number + index)))
    assert {(int(path[7]), row["split"]) for path, row in ws.stages().items()} == set(before.items())


def labelled_video(name, drive, count):
    path = write_video(Path("data/raw", name), drive, count)
    for index in range(count):
        write_label(path.with_suffix("") / f"frame_{index:06}.txt", view(drive, index)[1])
    return path


def used_numbers(frames, video):
    return [int(path[-6:]) for path, row in frames.items() if path.startswith(f"{video}/") and row["image"]]


@pytest.mark.parametrize("names", ["plain", "uuid"])
def test_stills_of_a_video_are_found_in_it_between_its_sampled_frames(ws, names):
    labelled_video("robot/run.mp4", 1, 120)
    write_drive("test/t", 1, [7, 61], names, picture=lambda index: COPIES["stretched"](*view(1, index)))
    used = used_numbers(ws.stages(), "robot/run.mp4")
    assert distance(used, [7, 61]) > 2 * FPS
    assert len(used) > 20


def test_a_clip_cut_from_a_video_is_found_in_it(ws, monkeypatch):
    labelled_video("robot/run.mp4", 1, 120)
    monkeypatch.setattr("drives.view", lambda drive, index, view=view: view(1, 51 + index))
    write_video(ws / "data/raw/test/clip.mp4", 1, 11)
    for index in (0, 10):
        write_label(ws / f"data/raw/test/clip/frame_{index:06}.txt", view(1, 51 + index)[1])
    assert distance(used_numbers(ws.stages(), "robot/run.mp4"), [51, 61]) > 2 * FPS


def test_no_picture_moves_when_a_videos_extracted_images_are_added(ws):
    videos = [labelled_video(f"robot/run{drive}.mp4", drive, 15) for drive in range(5)]
    before = {(path[9], int(path[-6:])): row["split"] for path, row in ws.stages().items() if row["image"]}
    for drive, video in enumerate(videos):
        extract(video, folder := video.with_suffix(""))
        for image in folder.glob("*.png"):
            write_label(image.with_suffix(".txt"), view(drive, int(image.name[6:12]))[1])
    after = {
        (path[9], int(path.split("frame_")[1][:6])): row["split"] for path, row in ws.stages().items() if row["image"]
    }
    assert "valid" in after.values()
    assert {key: after[key] for key in before} == before


@pytest.mark.parametrize("held", ["valid", "extracted into test", "unlabelled stills in test"])
def test_mine_never_picks_beside_a_held_out_frame(ws, trained, held):
    for folder in ("models", "stages", *(f"data/raw/{source}" for source in ("phone", "robot", "failures", "test"))):
        (ws / folder).mkdir(parents=True)
    shutil.copy(trained / "models/best.onnx", ws / "models")
    session("phone/s", 3, 1)
    if held == "valid":
        video = labelled_video("robot/run.mp4", 1, 150)
        barred = [int(path[-6:]) for path, row in ws.stages().items() if row["split"] == "valid" and "mp4" in path]
    elif held == "extracted into test":
        extract(video := write_video(ws / "footage/run.mp4", 1, 150), ws / "data/raw/test/t")
        for image in sorted((ws / "data/raw/test/t").iterdir())[20:]:
            image.unlink()
        barred = [int(image.name[6:12]) for image in (ws / "data/raw/test/t").iterdir()]
    else:
        video = write_video(ws / "footage/run.mp4", 1, 150)
        barred = write_drive("test/t", 1, [20, 90], "uuid").values()
    cli.main(["mine", str(video), "--count", "150"])
    picks = [int(image.name[6:12]) for image in (ws / "mined/run").glob("*.png")]
    assert len(picks) > 20
    assert distance(picks, barred) > 2 * FPS


def test_extracted_frames_stay_neighbours_after_a_tool_renamed_them_and_the_video_is_gone(ws):
    video = write_video(ws / "footage/run.mp4", 1, 60)
    extract(video, ws / "stills")
    rng, numbers = random.Random(0), {}
    for image in sorted((ws / "stills").iterdir()):
        index = int(image.name[6:12])
        # Other pixels, so that nothing but the name can tell.
        path = (
            f"{'test' if index == 30 else 'failures'}/b/{rng.getrandbits(32):08x}-{image.stem}_png.rf.{index:032x}.jpg"
        )
        frame(path, *scene(index))
        numbers[path] = index
    assert distance(by_split(ws.stages(), numbers)["train"], [30]) == 2 * FPS + 2


def test_the_last_check_stops_on_a_copy_that_the_splitter_let_through(ws, monkeypatch):
    session("test/t", 3, 1)
    session("robot/s", 20, 2)
    frame("failures/b/x.png", *COPIES["mirrored"](*scene(1001)))
    monkeypatch.setattr("botsight.data.copies.propose", lambda *_: [])
    with pytest.raises(BotsightError, match=r"test/t/f1\.png is a copy of failures/b/x\.png"):
        ws.stages()
    assert not (ws / "data/splits.csv").exists()


def test_check_shows_the_closest_pairs(ws, capsys):
    held = session("test/t", 3, 1, start=0)[1]
    session("robot/s", 20, 2)
    pixels, boxes = scene(1001)
    pixels[:20, :20] = 250
    frame("failures/b/20250101_120000.png", pixels, boxes)
    (ws / "stages").mkdir()
    cli.main(["check"])
    assert f"test: {held}  train: failures/b/20250101_120000.png" in capsys.readouterr().out
    assert f"{held} beside failures/b/20250101_120000.png" in (ws / "reports/check.html").read_text()


def test_the_search_by_cells_finds_what_trying_every_pair_finds(monkeypatch):
    rng = np.random.default_rng(0)
    references = rng.integers(0, 200, (3000, 8)).astype(np.float32)
    queries = references[::3] + rng.integers(-3, 4, (1000, 8)).astype(np.float32)
    labels = np.arange(1000) % 5, np.arange(3000) % 7
    table = np.linalg.norm(queries[:, None] - references, axis=2) + np.where(labels[0][:, None] == labels[1], np.inf, 0)
    rows, distances = search.nearest(queries, references, 3, labels)
    assert distances == pytest.approx(np.sort(table)[:, :3], rel=1e-5)
    assert (rows[:, 0] == table.argmin(1)).all()
    monkeypatch.setattr(search, "MOST_PAIRS", 0)
    planted = labels[0] != labels[1][::3]
    assert (search.nearest(queries, references, 3, labels)[0][planted, 0] == rows[planted, 0]).mean() > 0.995


@pytest.mark.parametrize("count", [1, 2, 3, 500])
def test_the_path_follows_a_curve_and_takes_every_point_once_even_if_all_are_equal(count):
    along = np.random.default_rng(0).permutation(count)
    spiral = np.rint(np.column_stack([300 * np.cos(along / 20), 300 * np.sin(along / 20), 2 * along])).astype(
        np.float32
    )
    assert set(np.abs(np.diff(along[sequences.shortest_path(spiral)]))) <= {1}
    assert sorted(sequences.shortest_path(0 * spiral)) == list(range(count))


def test_an_axis_gives_the_least_value_within_reach():
    rng = np.random.default_rng(0)
    for count in (1, 2, 7, 200):
        group, line, at = rng.integers(50, size=count), rng.integers(3, size=count), rng.integers(-20, 40, count) / 2
        values, axis = rng.integers(1000, size=50), neighbours.Axis.of(group, line, at, 3)
        expected = [
            (g, values[group[(line == own) & (abs(at - x) <= 3)]].min())
            for g, own, x in zip(group, line, at, strict=True)
        ]
        assert sorted(zip(axis.groups, axis.least(values), strict=True)) == sorted(expected)
