"""The shipped models and the export gate, under ai-edge-litert and under tflite-runtime."""

import subprocess

import numpy as np
import pytest

from edge import bundle
from edge.errors import UserError
from edge.formats.study import read_study
from edge.models import SHIPPED
from export import gate, tflite, trust
from export.dataset import examples, with_dropouts
from export.pptp import PPTP
from tests.support import ROOT, cotrust, write_session


def forms(name):
    return [(SHIPPED / name / file).read_bytes() for file in (bundle.MODEL, bundle.REFERENCE)]


FLOAT = forms("pptp")[1]


@pytest.fixture(scope="module")
def unseen(cohort):
    return examples(read_study(cohort)[0])


def check(int8, inputs, reference=FLOAT):
    return gate.check(int8, reference, inputs, trust.same_level, trust.golden_inputs(), trust.TOLERANCE)


@pytest.mark.parametrize("name", ["trust", "pptp"])
def test_the_shipped_int8_gives_floats_level_under_both(unseen, name):
    int8, reference = forms(name)
    agreement = check(int8, with_dropouts(unseen, np.random.default_rng(0)), reference)
    assert list(agreement) == ["ai-edge-litert", "tflite-runtime"]
    assert min(agreement.values()) >= 0.98


def test_a_badly_calibrated_int8_is_refused(unseen):
    blind = {name: np.zeros_like(unseen.inputs[name][:1]) for name in PPTP.INPUTS}
    int8 = tflite.quantize(FLOAT, blind, {"FULLY_CONNECTED": "Layer_"}, per_channel=False)
    with pytest.raises(UserError, match="export refused: under ai-edge-litert"):
        check(int8, unseen.take(np.arange(0, len(unseen), 10)).inputs)


def test_an_int8_that_only_tflite_runtime_gets_wrong_is_refused(unseen):
    from ai_edge_quantizer import quantizer, recipe

    per_channel = bytes(
        quantizer.Quantizer(bytearray(FLOAT), recipe.dynamic_wi8_afp32()).quantize().quantized_model
    )
    with pytest.raises(UserError, match="export refused: under tflite-runtime"):
        check(per_channel, unseen.take(np.arange(0, len(unseen), 3)).inputs)


def test_the_pis_code_runs_on_tflite_runtime_and_bookworms_numpy(tmp_path):
    """Golden checks of both models included."""
    folder = write_session(tmp_path, blocks="t,layer,offset_mm\n1,1,0\n2,2,4\n")
    old = [
        *gate.OLD_PYTHON,
        "--with=pillow==9.4.0",
        "--with=pyserial",
        *(
            f"--with={name}"
            for name in ("tqdm", "aiohttp", "mcap", "orjson", "pysimdjson", "segno", "smbus2")
        ),
        "python",
        "-m",
        "host_tools.cli",
    ]

    def run(*arguments):
        return subprocess.run([*old, *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout

    def without_confidence(text):
        return [line.partition('"confidence"')[0] for line in text.splitlines()]

    assert without_confidence(run("replay", folder)) == without_confidence(cotrust("replay", folder).stdout)
    last = run("demo", "--json", "--seconds", "8").splitlines()[-9:]
    assert any('"sensors": ["ecg", "emg", "gsr"]' in line and '"blocks": -3' not in line for line in last)
