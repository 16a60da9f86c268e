import re
from dataclasses import fields, is_dataclass

import pytest

from edge.errors import UserError
from edge.site import Site
from edge.site_file import read_site
from tests.support import ROOT

GOOD = '[board]\nport = "/dev/ttyACM0"\n[cabinet]\nport = "rs485"\n'


def site_of(tmp_path, text):
    (tmp_path / "site.toml").write_text(text, encoding="utf-8")
    return read_site(tmp_path / "site.toml")


def test_defaults_are_the_designs_and_paths_are_beside_the_file(tmp_path):
    site = site_of(tmp_path, GOOD)
    cabinet = site.cabinet
    assert (cabinet.protocol, cabinet.station, cabinet.baud, cabinet.base) == ("modbus", 1, 115200, 0x1000)
    assert (site.trust.cautious_speed, site.simulated, site.camera) == (50, False, None)
    assert (str(site.board.port), cabinet.port) == ("/dev/ttyACM0", tmp_path / "rs485")


def test_as_notepad_saves_it_and_in_any_letter_case(tmp_path):
    typed = "\ufeff" + GOOD.replace("board", "Board").replace("port", "PORT") + 'Protocol = "Lines"\n'
    assert site_of(tmp_path, typed.replace("\n", "\r\n")) == site_of(tmp_path, GOOD + 'protocol = "lines"')


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GOOD + "baudrate = 9600", "'cabinet.baudrate'; the nearest known one is cabinet.baud"),
        (GOOD + "cautious_speed = 30", "nearest known one is trust.cautious_speed"),
        (GOOD + "[camra]", "nearest known one is camera"),
        (GOOD + 'station = "1"', "cabinet.station is '1'; make it a whole number from 1 to 247"),
        (GOOD + "station = true", "cabinet.station is True"),
        (GOOD + "[trust]\ncautious_speed = 120", "from 0 to 100"),
        (GOOD + 'protocol = "tcp"', '"modbus" or "lines"'),
        (GOOD + "[trigno]", "trigno.host is missing"),
        (GOOD + '[trigno]\nhost = "a"\nleft = 2', "the same slot"),
        (GOOD + "parity = none", "line 5"),
        ('camera = "yes"\n' + GOOD, "a section, [camera]"),
        ('simulated = "false"\n' + GOOD, "true or false"),
        ('[cabinet]\nport = "a"', "no body sensor"),
        (GOOD + '[study.trust_items]\nScore = "?"', "its own name"),
        (GOOD + "[study]\ntasks = []", 'lines of name = "text"'),
        (GOOD + '[dashboard]\nkey = "a"', "go together"),
        ("a = " + "[" * 5000, "not TOML"),
        ("#" * 2**21, "over 1 MB"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_gets_its_cause_and_cure(tmp_path, text, said):
    with pytest.raises(UserError, match=re.escape(said)):
        site_of(tmp_path, text)


def test_the_manuals_example_is_valid_and_has_every_key(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    assert site_of(tmp_path, example).trigno
    for key in fields(Site):
        for inner in fields(kind) if is_dataclass(kind := key.metadata["kind"]) else [key]:
            assert f"{inner.name} = " in example or f".{inner.name}]" in example
