"""Bundles and profiles from a laptop to the Pi.

There, models/KIND is a link to the bundle in use, and models/KIND.before to the one that it replaced.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge import bundle, control
from edge.disk import create_private, rename, replace_file
from edge.errors import UserError
from edge.formats import profile
from edge.names import person_key
from edge.person import networks
from edge.site import Site
from host_tools.remote.ssh import Channel

_FILES = (bundle.MANIFEST, bundle.MODEL, bundle.GOLDEN)
_MOST_BYTES = 200 << 20
_SHIPPED = "shipped"  # a link to nothing
_TAKEN_S = 15.0


def is_person(path: Path) -> bool:
    return (path / networks.POSE).exists()


def push(channel: Channel, path: Path) -> dict[str, Any]:
    paths = (
        [path]
        if path.suffix == profile.SUFFIX
        else [path / name for name in (networks.SHA256 if is_person(path) else _FILES)]
    )
    files = {each.name: each.read_bytes() for each in paths}
    if sum(map(len, files.values())) > _MOST_BYTES:
        raise UserError(f"{path} is over 200 MB; a Pi needs a smaller model")
    channel.say(*files.values(), do="take", sizes={name: len(content) for name, content in files.items()})
    return channel.hear()


def take(site: Site, channel: Channel, sizes: dict[str, int]) -> None:
    files = {Path(name).name: b"".join(channel.pieces(size)) for name, size in sizes.items()}
    with _locked(site) as models, tempfile.TemporaryDirectory(prefix=".", dir=models) as scratch:
        (draft := Path(scratch, "bundle")).mkdir()
        for name, content in files.items():
            replace_file(draft / name, content)
        if is_person(draft):
            site.person_models.mkdir(exist_ok=True)
            for path in [networks.checked(draft, name) for name in networks.SHA256]:
                replace_file(site.person_models / path.name, path.read_bytes())
            channel.say(kind="person")
            return
        if bundle.MANIFEST not in files:
            channel.say(**_take_profile(site, draft / next(iter(files))))
            return
        # Under this machine's interpreter, which may not be the laptop's.
        if (kind := bundle.load(None, draft).manifest["kind"]) not in ("trust", "detector"):
            raise UserError(
                f"the service runs no {kind} model but its own; push a trust or a detector bundle"
            )
        _require_unnamed(site, kind)
        home = models / f"{kind}-{hashlib.sha256(files[bundle.MANIFEST]).hexdigest()[:12]}"
        home.mkdir(exist_ok=True)
        for name in files:  # also over a copy that has gone bad
            rename(draft / name, home / name)
        channel.say(**_switch(site, kind, home.name))


def back(site: Site, channel: Channel, kind: str) -> None:
    _require_unnamed(site, kind)
    with _locked(site):
        if not (before := site.pushed_bundle(kind).with_suffix(".before")).is_symlink():
            raise UserError(f"no {kind} bundle was ever pushed; the shipped one is in use")
        bundle.load(kind, before if before.exists() else None)
        channel.say(**_switch(site, kind, os.readlink(before)))


def _switch(site: Site, kind: str, name: str) -> dict[str, Any]:
    link = site.pushed_bundle(kind)
    before = link.with_suffix(".before")
    if (old := os.readlink(link) if link.is_symlink() else _SHIPPED) != name:
        for path, target in ((before, old), (link, name)):
            (draft := link.with_name(".link")).unlink(missing_ok=True)
            draft.symlink_to(target)
            rename(draft, path)
        for folder in link.parent.glob(f"{kind}-*"):
            if folder.name not in (old, name):
                shutil.rmtree(folder)

    digest = bundle.load(kind, site.bundle(kind)).digest
    status = control.ask(site.state, lend="camera" if kind == "detector" else "", briefly=True)
    deadline = time.monotonic() + _TAKEN_S
    while status and kind == "trust" and status["bundle"] != digest:
        if time.monotonic() > deadline:
            raise UserError("the service has not taken the bundle; restart it, or undo this with --back")
        time.sleep(0.2)
        status = control.ask(site.state)
    profiles = profile.profiles_in(site.state / profile.FOLDER).values() if kind == "trust" else []
    fitted = {person_key(each.operator) for each in profiles if each.bundle == digest}
    stale = len({person_key(each.operator) for each in profiles} - fitted)
    return {
        "kind": kind,
        "bundle": digest,
        "shipped": name == _SHIPPED,
        "running": bool(status),
        "stale_profiles": stale,
    }


def _take_profile(site: Site, path: Path) -> dict[str, Any]:
    offered, digest = profile.read_profile(path), bundle.load("trust", site.bundle("trust")).digest
    if offered.bundle != digest:
        raise UserError(
            "that profile was fitted to another bundle; push that first, or calibrate with the Pi's"
        )
    profile.write_profile(site.state / profile.FOLDER, offered)
    return {"kind": "profile", "bundle": digest}


def _require_unnamed(site: Site, kind: str) -> None:
    if site.named_bundle(kind):
        key = "trust.bundle" if kind == "trust" else "camera.detector"
        raise UserError(f"the site file names its own {kind} bundle; remove {key}, and restart the service")


@contextmanager
def _locked(site: Site) -> Iterator[Path]:
    (models := site.pushed_bundle("trust").parent).mkdir(mode=0o700, parents=True, exist_ok=True)
    with create_private(models / ".lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield models
