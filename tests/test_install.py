"""The package as a whole: what it imports, and that it runs where there is no checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, copy_of_checkout

MICROPYTHON = {"array", "binascii", "json", "machine", "micropython", "os", "select", "struct", "sys", "time"}
PI = {
    "ai_edge_litert",
    "tflite_runtime",
    "cv2",
    "numpy",
    "PIL",
    "picamera2",
    "serial",
    "aiohttp",
    "mcap",
    "orjson",
    "segno",
    "simdjson",
    "smbus2",
    "zstandard",
    *sys.stdlib_module_names,
}


@pytest.mark.parametrize(("folder", "allowed"), [("firmware", MICROPYTHON), ("edge", PI | {"firmware.wire"})])
def test_the_board_and_the_pi_import_only_what_they_have(folder, allowed):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    assert {
        name for name in imported if name not in allowed and name.split(".")[0] not in {folder, *allowed}
    } == set()


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_demo_runs_when_installed(tmp_path, way):
    source = copy_of_checkout(tmp_path / "source")
    if way == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "all"],
        ):
            call("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    call(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", package, cwd=tmp_path)
    shutil.rmtree(source)
    models = list(tmp_path.glob("venv/lib/*/site-packages/edge/models/*/*"))
    assert sum(path.name == "int8.tflite" for path in models) == 5
    assert sum(path.stat().st_size for path in models) <= 10_000_000

    lines = map(
        json.loads, call("venv/bin/cotrust", "demo", "--seconds", 8, "--json", cwd=tmp_path).splitlines()
    )
    assert any(line["sensors"] == ["ecg", "emg", "gsr"] and line["blocks"] > 0 for line in lines)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch*"))
    failed = subprocess.run(
        ["venv/bin/cotrust", "train", ".", "--model=detector", "--out=b"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert 'pip install ".[' in failed.stderr


def test_the_manuals_links_lead_somewhere():
    def headings(page):
        found = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in found)}

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, heading in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not heading or heading in headings(target)), (
                page.name,
                name,
                heading,
            )
