"""Reads a site file, and says what is wrong with one."""

import os
import re
import tomllib
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from edge import protocol
from edge.errors import UserError
from edge.names import NOT_ITEMS, column_name
from edge.protocol import Texts
from edge.site import Site, StudySite

_MOST_TEXTS = 30
_MAX_BYTES = 1 << 20


def read_site(path: Path) -> Site:
    try:
        with path.open(encoding="utf-8-sig") as file:
            table = tomllib.loads(file.read(_MAX_BYTES))
            if file.read(1):
                raise UserError("it is over 1 MB; name the site's TOML file")
        site: Site = _build(Site, table, "", path.absolute().parent)
        if set(site.inputs) <= {"camera"}:
            raise UserError("it names no body sensor; add [board], [trigno], [xsens] or [person_camera]")
        if site.trigno and site.trigno.left == site.trigno.right:
            raise UserError("trigno.left and trigno.right are the same slot; give each sensor its own")
        if bool(site.dashboard.certificate) != bool(site.dashboard.key):
            raise UserError("dashboard.certificate and dashboard.key go together; give both or neither")
        _check_cameras(site)
        _check_study(site.study)
    except OSError as error:
        raise UserError(f"site file {path}: {error.strerror}; check the path") from None
    except UnicodeError:
        raise UserError(f"site file {path} is not UTF-8 text; save it as that") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"site file {path} is not TOML: {error}; correct that line (text needs quotes)"
        ) from None
    except UserError as error:
        raise UserError(f"site file {path}: {error}") from None
    return site


def _check_cameras(site: Site) -> None:
    used = [
        (each.source, each.number) for each in (site.camera, site.hand_camera, site.person_camera) if each
    ]
    if len(set(used)) < len(used):
        raise UserError("two cameras are the same one; give each its own source or number")
    if (camera := site.tower_camera) and camera.left >= camera.right:
        raise UserError(
            "camera.left is not left of camera.right; give shares of the width, as in 0.2 and 0.8"
        )


def _check_study(study: StudySite) -> None:
    tasks = [name.lower() for name, _ in study.tasks]
    for key, texts, usual in (
        ("views", study.views, protocol.VIEWS),
        ("targets", study.targets, protocol.TARGETS),
    ):
        for name, text in texts if texts != usual else ():
            if name.lower() not in tasks:
                raise UserError(f"study.{key}.{name} is no task; name one of {', '.join(tasks)}")
            if key == "views" and text.lower() not in protocol.SHOWN:
                raise UserError(f"study.views.{name} is {text!r}; make it {' or '.join(protocol.SHOWN)}")
            if key == "targets" and not re.fullmatch(r"([1-9]\d?([ ,;-]+|$)){1,40}", text):
                raise UserError(
                    f'study.targets.{name} is {text!r}; give the blocks in each layer, as in "4 3 2 1"'
                )


def _build(section: Any, table: dict[str, Any], prefix: str, folder: Path) -> Any:
    known = {key.name: key for key in fields(section)}
    values = {}
    for written, value in table.items():
        name = written.lower()
        if name not in known:
            raise UserError(
                f"unknown key {prefix + written!r}; the nearest known one is {_nearest(prefix, name)}"
            )
        if name in values:
            raise UserError(f"{prefix}{name} is there twice; keep one")
        values[name] = _value(prefix + name, value, folder, **known[name].metadata)
    for name, key in known.items():
        if key.default is MISSING and name not in values:
            raise UserError(f"{prefix}{name} is missing; add it")
    return section(**values)


def _value(name: str, value: Any, folder: Path, kind: Any, allowed: Any) -> Any:
    choices = allowed if isinstance(allowed, list) else []
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    if kind in (int, float):
        if type(value) in (int, kind) and allowed[0] <= value <= allowed[1]:
            return kind(value)
        wanted = f"a {'whole ' * (kind is int)}number from {allowed[0]} to {allowed[1]}, without quotes"
    elif kind is bool:
        if isinstance(value, bool):
            return value
        wanted = "true or false, without quotes"
    elif kind in (str, Path):
        if isinstance(value, str) and value.strip() and "\0" not in value and not (choices and kind is str):
            return value.strip() if kind is str else folder / os.path.expanduser(value.strip())
        wanted = " or ".join(f'"{choice}"' for choice in choices) or "text in quotes"
    elif kind is Texts:
        if isinstance(value, dict) and 0 < len(value) <= _MOST_TEXTS:
            texts = tuple(
                (key.strip(), _value(f"{name}.{key}", text, folder, str, None)) for key, text in value.items()
            )
            if len({column_name(key) for key, _ in texts} - NOT_ITEMS) < len(texts):
                raise UserError(
                    f"{name} becomes columns; give each its own name, not t, score, task, step or collapsed"
                )
            return texts
        wanted = f'a section, [{name}], with 1 to {_MOST_TEXTS} lines of name = "text"'
    elif isinstance(value, dict):
        return _build(kind, value, f"{name}.", folder)
    else:
        wanted = f"a section, [{name}]"
    raise UserError(f"{name} is {value!r}; make it {wanted}")


def _nearest(prefix: str, name: str) -> str:
    """Over the whole file, since a right key is often put under the wrong heading."""
    paths = [key.name for key in fields(Site)]
    for section in fields(Site):
        if is_dataclass(kind := section.metadata["kind"]):
            paths += [f"{section.name}.{key.name}" for key in fields(kind)]
    elsewhere = [path for path in paths if path.rpartition(".")[2] == name]
    here = [path for path in paths if path.rpartition(".")[0] == prefix[:-1]]
    return get_close_matches(prefix + name, elsewhere or here, 1, 0)[0]
