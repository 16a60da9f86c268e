import json
import shutil

import pytest

from edge import bundle
from edge.errors import UserError
from edge.models import SHIPPED


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "trust", tmp_path / "bundle")


def edit(folder, change):
    manifest = json.loads((folder / bundle.MANIFEST).read_text())
    change(manifest)
    (folder / bundle.MANIFEST).write_text(json.dumps(manifest))


def test_the_shipped_models_load():
    assert [bundle.load(kind).origin for kind in ("trust", "detector", "beats")] == ["simulated"] * 2 + [
        "people"
    ]
    assert "Affero" in (SHIPPED / "detector/NOTICE").read_text()


@pytest.mark.parametrize("name", [bundle.MODEL, bundle.GOLDEN, bundle.MANIFEST])
@pytest.mark.parametrize("harm", [lambda data: data[:-40], lambda data: b"", lambda data: b"[" + data[1:]])
def test_a_damaged_file_is_refused(copy, name, harm):
    (copy / name).write_bytes(harm((copy / name).read_bytes()))
    with pytest.raises(UserError, match=r"is damaged: .*; copy it again"):
        bundle.load("trust", copy)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda manifest: manifest.update(format=99), "upgrade cotrust"),
        (lambda manifest: manifest.update(kind="detector"), "holds a detector model"),
        (lambda manifest: manifest.pop("tolerance"), "lacks 'tolerance'"),
        (lambda manifest: manifest.update(tolerance=[]), "damaged"),
        (lambda manifest: manifest.update(trained_on=None), "damaged"),
    ],
)
def test_a_wrong_manifest_is_refused(copy, change, said):
    edit(copy, change)
    with pytest.raises(UserError, match=said):
        bundle.load("trust", copy)


def test_an_interpreter_that_is_silently_wrong_is_caught(monkeypatch):
    right = bundle.Model.__call__
    monkeypatch.setattr(bundle.Model, "__call__", lambda *a: {k: v[:, ::-1] for k, v in right(*a).items()})
    with pytest.raises(UserError, match="gives wrong answers"):
        bundle.load("trust")
