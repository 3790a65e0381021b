"""Two ways to run a workspace: the real `dvc repro`, and the same stage scripts in this process, which is quick."""

import csv
import functools
import gc
import json
import os
import pickle
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scenes
from filelock import FileLock
from ruamel.yaml import YAML
from warm_start import server as warm_start

ROOT = Path(__file__).parent.parent
DATA_STAGES = ("ingest", "convert", "adapt", "dedupe", "validate", "split")
MODEL_STAGES = ("train", "calibrate", "provenance", "evaluate", "export", "recheck", "report")
ALL_STAGES = (*DATA_STAGES, *MODEL_STAGES)

# Two tests run at a time, and torch crawls when its threads outnumber the free cores.
os.environ["BOTSIGHT_WORKERS"] = "1"
# With torch, Prefect and Great Expectations loaded, each pass of the garbage collector has much to look at.
gc.set_threshold(100_000)
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test with a real workspace is slow. The longest go first, so that no worker is left with one at the end."""
    for item in items:
        if {"blank", "pointing"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
            item.fixturenames.insert(0, "dvc_parses_each_text_once")
    long = (
        "every_model_restores",
        "two_pull_requests",
        "walk_round",
        "served_flow",
        "sweep_resumes",
        "after_a_kill",
        "only_fingerprinted",
        "same_input",
        "only_what_changed",
    )
    items.sort(key=lambda item: not any(word in item.name for word in long))


def shared(make):
    """A fixture whose workspace is made once, by whichever worker needs it first. Copy it to change it."""

    @functools.wraps(make)
    def once(tmp_path_factory, **others):
        base = tmp_path_factory.getbasetemp()
        note = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"{make.__name__}.pickle"
        with FileLock(note.with_suffix(".lock")):
            if not note.exists():
                note.write_bytes(pickle.dumps(make(tmp_path_factory=tmp_path_factory, **others)))
        return pickle.loads(note.read_bytes())

    return pytest.fixture(scope="session")(once)


def clean_environment():
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST", "GIT_", "YOLO"))}
    clean["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{clean['PATH']}"
    for role in ("AUTHOR", "COMMITTER"):
        clean |= {f"GIT_{role}_NAME": "tests", f"GIT_{role}_EMAIL": "tests@example.invalid"}
    return warm_start.environment() | clean


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s"
        time.sleep(0.1)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def dvc_main(arguments):
    """Run a command of DVC's in this process, and give its exit status."""
    from dvc.cli import main

    return main(arguments)


@pytest.fixture(scope="session")
def dvc_parses_each_text_once():
    """DVC parses dvc.yaml and dvc.lock several times in every command, which is a third of the team tests' time."""
    from dvc.utils import strictyaml

    parse, parsed = strictyaml.parse_yaml, {}

    def parse_once(text, path, typ):
        if (text, typ) not in parsed:
            parsed[text, typ] = pickle.dumps(parse(text, path, typ))
        return pickle.loads(parsed[text, typ])

    with mock.patch.object(strictyaml, "parse_yaml", parse_once):
        yield


class Workspace:
    def __init__(self, root):
        self.root = Path(root)

    def __truediv__(self, path):
        return self.root / path

    def set(self, **sections):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        for section, values in sections.items():
            params[section].update(values)
        yaml.dump(params, self / "params.yaml")

    def run(self, *command, ok=True, env=None):
        """Returns all that was printed. A clean environment, because Ultralytics behaves better under pytest."""
        warm = {"WARM_START_COMMAND": "1"} if command[0] in ("botsight", "dvc") and not env else {}
        done = subprocess.run(
            command, cwd=self.root, env=clean_environment() | (env or warm), capture_output=True, text=True
        )
        output = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, output
        assert "Traceback" not in output, output
        self.stdout = done.stdout
        return output

    @contextmanager
    def running(self, *command, env=None, **options):
        """A process that is killed, with all that it started, when the block is left."""
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True} | options
        env = clean_environment() | (env or {})
        with subprocess.Popen(command, cwd=self.root, env=env, start_new_session=True, **options) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def repro(self, *targets, **options):
        """The stages that ran."""
        self.output = self.run("dvc", "repro", *targets, **options)
        return re.findall(r"Running stage '(\w+)'", self.output)

    def json(self, *arguments, ok=True):
        self.run("botsight", *arguments, "--json", ok=ok)
        return json.loads(self.stdout)

    def commit(self, message):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", message)
        return self.run("git", "rev-parse", "HEAD").strip()

    def stages(self, *names):
        """Run stage scripts in this process. Without names, the data stages but the slow `validate`."""
        for name in names or [name for name in DATA_STAGES if name != "validate"]:
            runpy.run_path(str(ROOT / "stages" / f"{name}.py"))["main"]()
        return self.frames() if (self / "data/dataset/frames.csv").exists() else {}

    def quickly(self):
        """All stages in this process, and then recorded by DVC as if it had run them."""
        with chdir(self.root):
            self.stages(*DATA_STAGES, *MODEL_STAGES)
            assert not dvc_main(["commit", "--force", "--quiet"])

    def findings(self):
        self.stages(*DATA_STAGES)
        files = ("data/interim/validate.json", "data/interim/split/findings.json")
        return {each["code"]: each["items"] for file in files for each in json.loads((self / file).read_text())}

    def frames(self):
        with (self / "data/dataset/frames.csv").open(newline="", encoding="utf-8") as file:
            return {row["path"]: row for row in csv.DictReader(file)}

    def result(self, path):
        """The data set's pixels for a raw frame, and its boxes as class, x1, y1, x2, y2 on those pixels."""
        import cv2

        row = self.frames()[path]
        assert row["image"], row
        image = self / "data/dataset" / row["image"]
        pixels = cv2.imread(str(image), cv2.IMREAD_UNCHANGED)
        values = np.array((image.parent.parent / "labels" / f"{image.stem}.txt").read_text().split(), float)
        c, x, y, w, h = values.reshape(-1, 5).T * np.array([1, *pixels.shape[1::-1] * 2])[:, None]
        return pixels, np.column_stack([c, x - w / 2, y - h / 2, x + w / 2, y + h / 2])

    def copy(self, target):
        shutil.copytree(self.root, target, symlinks=True)
        return Workspace(target)


@pytest.fixture
def ws(tmp_path, monkeypatch):
    """An empty workspace as the current folder, for `stages`."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    workspace = Workspace(tmp_path)
    workspace.set(convert={"classes": ["disc", "square"]}, adapt={"size": "128x96", "color": "gray"})
    return workspace


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    """What `botsight init` makes, set to train in seconds."""
    folder = tmp_path_factory.mktemp("blank")
    workspace = Workspace(folder)
    workspace.run("botsight", "init", ".", "--classes", "disc,square", "--model", str(ROOT / "tests/tiny.yaml"))
    shutil.copy(ROOT / "tests/tiny.yaml", folder)
    workspace.set(train={"model": "tiny.yaml", "epochs": 6, "lr0": 0.01})
    return workspace


@pytest.fixture(scope="session")
def no_network(tmp_path_factory):
    """An environment in which every Python process logs, and is refused, any attempt to use the network."""
    folder = tmp_path_factory.mktemp("no_network")
    (folder / "attempts").touch()
    (folder / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def refuse(event, args):\n"
        "    lookup = event in ('socket.getaddrinfo', 'socket.gethostbyname', 'urllib.Request')\n"
        "    sending = event in ('socket.connect', 'socket.sendto') and isinstance(args[1], tuple)\n"
        "    fetching = event == 'subprocess.Popen' and {'pip', 'uv', 'curl', 'daemon'} & set(map(str, args[1]))\n"
        # ONNX Runtime reports from its native code, where this hook would not see it.
        "    reporting = event == 'import' and args[0] == 'onnxruntime' and not os.environ['ORT_DISABLE_TELEMETRY']\n"
        "    if lookup or sending or fetching or reporting:\n"
        f"        print(event, args[:2], file=open({str(folder / 'attempts')!r}, 'a'))\n"
        "        raise OSError('no network in this test')\n"
        "sys.addaudithook(refuse)\n"
    )
    return {"PYTHONPATH": str(folder), "ULTRALYTICS_API_KEY": "secret-api-key", "CI": "", "ORT_DISABLE_TELEMETRY": ""}


@shared
def trained(blank, no_network, tmp_path_factory):
    """One committed run of the whole DAG, without a network, on data with one of everything."""
    from PIL import ExifTags, Image

    workspace = blank.copy(tmp_path_factory.mktemp("trained") / "work space")
    root = workspace.root
    workspace.run("git", "remote", "add", "origin", "https://user:secret-token@example.invalid/robot.git")
    workspace.commit("Start")
    for number in range(5):
        scenes.session(f"robot/run{number}", 24, number, root)
    for number in range(6):
        scenes.session(f"test/trial{number}", 6, 10 + number, root)
    pixels, boxes = scenes.scene(50_000)
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret-place"
    Image.fromarray(pixels).save(scenes.put("phone/desk/gps.jpg", b"", root), exif=exif)
    scenes.put("phone/desk/gps.xml", scenes.voc_text([(["Disc ", "square"][c], *xyxy) for c, *xyxy in boxes]), root)
    scenes.frame("phone/desk/empty.png", scenes.texture(1), [], root)
    scenes.put("phone/desk/unlabelled.png", scenes.scene(50_001)[0], root)
    pixels, boxes = scenes.scene(3)
    scenes.frame("robot/run0/f3 again.png", scenes.noisy(pixels, 2), boxes, root)
    pixels, boxes = scenes.scene(1005)
    scenes.frame("robot/run1/a faulty twin.png", pixels, [boxes[0], (1, 90, 50, 20, 70)], root)
    workspace.run("botsight", "seal")
    Path(no_network["PYTHONPATH"], "attempts").write_text("")
    workspace.unrun = workspace.copy(root.with_name("unrun"))
    began = time.monotonic()
    workspace.ran = workspace.repro(env=no_network)
    workspace.seconds = time.monotonic() - began
    workspace.first_commit = workspace.commit("First model")
    workspace.network_attempts = Path(no_network["PYTHONPATH"], "attempts").read_text()
    return workspace


@shared
def pointing(tmp_path_factory):
    """One committed run of the point task, whose whole DAG is the quickest."""
    workspace = Workspace(tmp_path_factory.mktemp("pointing"))
    workspace.run("botsight", "init", ".", "--classes", "line", "--task", "point")
    workspace.set(train={"epochs": 4})
    for number in range(5):
        scenes.line_session(workspace / f"data/raw/robot/lap{number}", 20, number)
    for number in range(3):
        scenes.line_session(workspace / f"data/raw/test/trial{number}", 8, 10 + number)
    workspace.run("botsight", "seal")
    workspace.quickly()
    workspace.commit("First model")
    return workspace


@shared
def history(trained, tmp_path_factory):
    """`first` is good. `weak` is barely trained. `main` has new data, and a seal with one more session."""
    folder = tmp_path_factory.mktemp("history")
    ws = trained.copy(folder / "origin")
    ws.run("git", "tag", "start", "HEAD~")
    ws.run("dvc", "remote", "add", "-d", "store", str(folder / "store"))
    ws.run("dvc", "push")
    ws.commit("Add a remote")
    ws.run("git", "tag", "first")
    shutil.copy(ws / "models/best.pt", folder / "from the robot.pt")

    ws.set(train={"lr0": 0.00001})
    scenes.session("failures/monday", 4, 70, ws.root)
    scenes.put("phone/desk/empty.txt", "0 0.5 0.5 0.2 0.2", ws.root)
    (ws / "data/raw/robot/run0/f3 again.png").unlink()
    ws.quickly()
    ws.commit("A weak model")
    ws.run("git", "tag", "weak")

    ws.set(train={"lr0": 0.01})
    scenes.session("test/trial6", 6, 71, ws.root)
    ws.run("botsight", "seal", "--reason", "one more session")
    ws.quickly()
    ws.commit("A third model")
    return ws


@pytest.fixture
def clone(history, tmp_path):
    history.run("git", "clone", "-q", ".", str(tmp_path / "clone"))
    return Workspace(tmp_path / "clone")
