"""deploy.sh, pull and push, against a real sshd."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from edge import bundle
from edge.formats.profile import Profile, write_profile
from edge.models import SHIPPED
from host_tools.cell.cell import Cell
from host_tools.cell.plan import Plan
from tests.host_tools.pi import booted
from tests.support import ROOT, copy_of_checkout, cotrust, eventually, json_lines, refusal

RECORDINGS = "/var/lib/cotrust/recordings"
KEPT = "sudo sh -c 'cat /etc/cotrust/site.toml /var/lib/cotrust/dashboard.json /var/lib/cotrust/profiles/*'"


def deploy(pi, *hosts, source=ROOT):
    env = pi.env | {"PATH": f"{Path(find_uv_bin()).parent}:{os.environ['PATH']}"}
    return subprocess.run(
        [source / "deploy.sh", *hosts], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("pi")) as pi, pytest.MonkeyPatch.context() as patch:
        patch.setenv("COTRUST_SSH", pi.env["COTRUST_SSH"])
        assert "run ./deploy.sh pi" in cotrust_error("pull", "pi", "nowhere")
        pi.first = deploy(pi, "gone", "pi")
        yield pi


def cotrust_error(*arguments):
    done = cotrust(*arguments)
    assert done.returncode
    return done.stderr.splitlines()[-1]


def test_the_scripts_pass_shellcheck():
    subprocess.run(["shellcheck", ROOT / "deploy.sh", *ROOT.glob("host_tools/pi/*.sh")], check=True)


def test_the_first_run_sets_everything_up_and_a_host_that_fails_stops_no_other(pi):
    assert pi.first.stderr.splitlines()[-1].startswith("deploy.sh: not deployed: gone;"), pi.first.stderr
    assert "experimenter  http://127.0.0.1:8750/" in pi.first.stdout
    assert pi.run("systemd-analyze verify /etc/systemd/system/cotrust.service 2>&1") == ""
    assert pi.run(
        "systemd-analyze security --offline=true --threshold=25 /etc/systemd/system/cotrust.service"
    )
    assert (
        pi.run("sudo stat -c '%U %a' /var/lib/cotrust /var/lib/cotrust/lock; ls /var/tmp")
        == "cotrust 700\ncotrust 600\n"
    )
    assert "port /dev/cotrust-board does not exist; plug the device in" in pi.run("cotrust doctor || true")


def test_what_a_pi_has_installed_is_enough_to_run_the_benchmarks(pi):
    assert "request to reply, p99" in pi.run("cotrust bench --only modbus --seconds 5")


def test_an_upgrade_keeps_what_is_the_users_and_a_bad_one_is_rolled_back(pi, tmp_path, trust):
    json_lines(
        "push", "pi", write_profile(tmp_path, Profile("Ana", trust.digest, [1.0], False, {}, [])), "--json"
    )
    pi.run("echo '# mine' | sudo tee -a /etc/cotrust/site.toml")
    kept, first = pi.run(KEPT), pi.run("readlink /opt/cotrust/current")
    assert "Ana" in kept

    source = copy_of_checkout(tmp_path / "source")
    (source / "edge/__init__.py").write_text('RELEASE = "9.0"\n')
    assert (done := deploy(pi, "pi", source=source)).returncode == 0, done.stderr
    assert "/9.0-" in (second := pi.run("readlink /opt/cotrust/current"))

    (source / "edge/dashboard/server.py").write_text("raise SystemExit\n")
    with (source / "host_tools/pi/cotrust.service").open("a") as unit:
        unit.write("# of the bad release\n")
    assert "the one before is running again" in deploy(pi, "pi", source=source).stderr
    assert pi.run("cotrust doctor --service && readlink /opt/cotrust/current") == second
    assert pi.run("grep bad /etc/systemd/system/cotrust.service") is None
    assert pi.run("ls -d /opt/cotrust/releases/*") == first + second
    assert pi.run(KEPT) == kept


def test_pull_resumes_checks_and_overwrites_nothing(pi, tmp_path):
    def pull():
        return {
            Path(row["file"]).name: (row["result"], row["fetched"])
            for row in json_lines("pull", "pi", tmp_path, "--json")
        }

    def grow(name, size):
        append = f"mkdir -p {RECORDINGS}; cd {RECORDINGS}; head -c{size} /dev/urandom >>{name}"
        pi.run(f"sudo -u cotrust sh -c '{append}'")

    grow("a.mcap", 3_000_000)
    with pytest.MonkeyPatch.context() as patch:
        (cut := tmp_path / ".cut").write_text(
            f'{pi.env["COTRUST_SSH"]} "$@" | {{ stdbuf -o0 head -c 1000000; pkill -P $$ ssh; }}'
        )
        patch.setenv("COTRUST_SSH", f"sh {cut}")
        assert "the connection was cut" in cotrust_error("pull", "pi", tmp_path)
    assert not (tmp_path / "a.mcap").exists()
    assert pull() == {"a.mcap": ("new", pytest.approx(2_000_000, abs=1000))}

    grow("a.mcap", 500)
    grow("b.mcap", 100)
    (tmp_path / ".b.mcap").write_bytes(b"rot")
    assert pull() == {"a.mcap": ("longer", 500), "b.mcap": ("new", 197)}
    assert hashlib.sha256((tmp_path / "a.mcap").read_bytes()).hexdigest() in pi.run(
        f"sudo sha256sum {RECORDINGS}/a.mcap"
    )
    assert (tmp_path / "a.mcap").stat().st_mode & 0o077 == 0

    (tmp_path / "b.mcap").write_bytes(b"mine")
    assert "1 files here differ" in refusal("pull", "pi", tmp_path)
    assert (tmp_path / "b.mcap").read_bytes() == b"mine"

    (tmp_path / "b.mcap").unlink()
    grow("s-1.mcap", 100)
    grow("s-1.blocks.csv", 10)
    assert pull()["s-1.blocks.csv"] == ("new", 10)
    withdraw = "cd /var/lib/cotrust; rm recordings/s-1.*; mkdir withdrawn; touch withdrawn/s"
    pi.run(f"sudo -u cotrust sh -c '{withdraw}'")
    assert pull()["s-1.mcap"] == ("withdrawn", 0)
    assert not list(tmp_path.glob("s-1.*"))


def test_push_is_taken_while_running_and_has_a_way_back(pi, tmp_path, trust):
    assert "was ever pushed" in refusal("push", "pi", "--back")
    assert "runs no beats model" in refusal("push", "pi", SHIPPED / "beats")
    (pushed,) = json_lines("push", "pi", SHIPPED / "pptp", "--json")
    assert (pushed["running"], pushed["bundle"]) == (
        True,
        bundle.load("trust", SHIPPED / "pptp").digest,
    )
    stale = write_profile(tmp_path, Profile("Ben", trust.digest, [1.0], False, {}, []))
    assert "fitted to another bundle" in refusal("push", "pi", stale)
    assert [json_lines("push", "pi", "--back", "--json")[0]["bundle"] for _ in range(3)] == [
        trust.digest,
        pushed["bundle"],
        trust.digest,
    ]

    # What passes on the laptop, and is damaged on its way.
    bad = shutil.copytree(SHIPPED / "trust", tmp_path / "bad")
    files = {
        name: (bad / name).read_text("ascii", "ignore")
        for name in (bundle.MANIFEST, bundle.MODEL, bundle.GOLDEN)
    }
    request = json.dumps({"do": "take", "sizes": {name: len(text) for name, text in files.items()}})
    assert "does not match its hash" in pi.run("cotrust remote", request + "\n" + "".join(files.values()))
    assert pi.run("sudo readlink /var/lib/cotrust/models/trust") == "shipped\n"


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_on_arm64_the_installed_service_runs_and_the_models_give_their_golden_answers(tmp_path, suite):
    root = tmp_path / "root"
    packages = "--include=python3,python3-numpy,libstdc++6"
    subprocess.run(
        [
            "mmdebstrap",
            "--quiet",
            "--variant=extract",
            "--arch=arm64",
            "--skip=check/qemu",
            packages,
            suite,
            root,
        ],
        check=True,
    )
    # venv copies this with its attributes, which qemu looks for outside the root.
    for script in root.glob("usr/lib/python3*/venv/scripts/common/Activate.ps1"):
        script.unlink()
    with booted(tmp_path, root) as pi, Cell(tmp_path / "cell", Plan()) as cell:
        assert pi.run("python3 -c 'import platform; print(platform.machine())'") == "aarch64\n"
        assert (done := deploy(pi, "pi")).returncode == 0, done.stderr
        site = (
            cell.site.read_text()
            .replace('"state"', '"/var/lib/cotrust"')
            .replace('"camera.jpg"', '"/media/t/images"')
        )
        for name in ("ttyACM0", "cabinet"):
            (port := (tmp_path / "cell" / name).resolve()).chmod(0o666)
            site = site.replace(f'"{name}"', f'"{port}"')
        pi.run("sudo tee /etc/cotrust/site.toml", site)
        assert pi.run(
            "sudo /opt/cotrust/current/bin/cotrust sim towers --count 1 --out /media/t && "
            "sudo chmod -R a+rX /media && sudo systemctl restart cotrust"
        )
        eventually(
            lambda: (
                cell.cabinet.registers[8:9]
                and cell.cabinet.registers[8] & 7 == 7
                and cell.cabinet.registers[1] == 2
            ),
            300,
        )
        checks = pi.run("cotrust doctor || true")
        assert checks.count("gives its golden answers under ai-edge-litert") == 2, checks
        assert pi.run("cotrust info /opt/cotrust/current/lib/*/site-packages/edge/models/pptp")
