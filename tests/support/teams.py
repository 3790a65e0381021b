"""A shared git repository, a DVC remote, and people with a clone each. Their task is the point task, the quickest."""

import io
import json
import os
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import scenes
from conftest import Workspace, clean_environment, dvc_main, shared

from botsight import cli
from botsight.team import running
from botsight.vcs import pointers
from botsight.vcs.dvc_store import Store

SOURCES = ("phone", "robot", "failures", "test")


class Member(Workspace):
    """One person's clone. Commands run in this process, as starting Python is most of their time."""

    def git(self, *arguments, ok=True):
        return self.run("git", *arguments, ok=ok)

    def _calling(self, function, ok, **env):
        said, failed = io.StringIO(), False
        with chdir(self.root), mock.patch.dict(os.environ, clean_environment() | env):
            try:
                with redirect_stdout(said), redirect_stderr(said):
                    function()
            except SystemExit as stop:
                failed = bool(stop.code)
                print(stop.code, file=said)
        assert ok is None or failed != ok, said.getvalue()
        return said.getvalue()

    def botsight(self, *arguments, ok=True):
        return self._calling(lambda: cli.main(arguments), ok)

    def dvc(self, *arguments, ok=True):
        def call():
            raise SystemExit(dvc_main([*arguments, "--quiet"]))

        return self._calling(call, ok)

    def json(self, *arguments, ok=True):
        document = io.StringIO()

        def call():
            with redirect_stdout(document):
                cli.main([*arguments, "--json"])

        self._calling(call, ok)
        return json.loads(document.getvalue())

    def take_stock(self, ok=True):
        """What `dvc repro` does up to the reading of the frames."""

        def call():
            with cli.speaking():
                pointers.store_sources(Store())
                running.before_ingest()

        return self._calling(call, ok, DVC_STAGE="ingest")

    def add(self, session, seed, count=4):
        scenes.line_session(self / "data/raw" / session, count, seed)

    def remove(self, path):
        (shutil.rmtree if (self / "data/raw" / path).is_dir() else os.remove)(self / "data/raw" / path)

    def relabel(self, session, y):
        table = self / "data/raw" / session / "points.csv"
        head, first, *rest = table.read_text().splitlines()
        table.write_text("\n".join([head, f"{first.rpartition(',')[0]},{y}", *rest]) + "\n")

    def raw(self):
        files = (path for source in SOURCES for path in (self / "data/raw" / source).rglob("*") if path.is_file())
        return {path.relative_to(self / "data/raw").as_posix(): path.read_bytes() for path in files}

    def save(self, message):
        self.take_stock()
        return self.commit(message)

    def publish(self, branch="HEAD"):
        self.dvc("push", ok=None)
        self.git("push", "-qu", "origin", branch)

    def on_branch(self, name):
        self.git("switch", "-qc", name)
        return self


class Team:
    def __init__(self, root):
        self.root = root

    def clone(self, name, pull=True):
        Workspace(self.root).run("git", "clone", "-q", "origin.git", name)
        member = Member(self.root / name)
        member.git("config", "pull.rebase", "false")
        if pull:
            member.botsight("sync")
        return member

    def copy(self, target):
        shutil.copytree(self.root, target)
        return Team(target)


@shared
def founded(pointing, tmp_path_factory):
    """Main has a model, and everything is pushed."""
    root = tmp_path_factory.mktemp("team")
    first = Member(pointing.copy(tmp_path_factory.mktemp("founder") / "ws").root)
    first.git("init", "-q", "--bare", "--initial-branch=main", str(root / "origin.git"))
    first.git("remote", "add", "origin", str(root / "origin.git"))
    first.dvc("remote", "add", "--default", "store", "../store")
    first.dvc("remote", "modify", "--local", "store", "url", str(root / "store"))
    first.take_stock()
    first.dvc("commit", "--force")
    first.commit("Add a remote")
    first.publish()
    return Team(root)
