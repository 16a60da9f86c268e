"""The published face-and-motion model."""

import pytest
import torch
from torch import nn

from edge import bundle
from export.fusion.model import Fusion, OneStep
from tests.support import cotrust, json_lines, refusal


def sizes(part):
    names = {
        nn.Conv2d: "out_channels",
        nn.Linear: "out_features",
        nn.LSTM: "hidden_size",
        nn.GRU: "hidden_size",
    }
    return [getattr(layer, names[type(layer)]) for layer in part.modules() if type(layer) in names]


@pytest.mark.parametrize(
    ("encoder", "units"), [("dense", [64, 32, 16]), ("lstm", [64, 32, 16]), ("gru", [128, 64, 32])]
)
def test_the_layers_are_the_papers(encoder, units):
    model = Fusion(encoder, torch.zeros(92), torch.ones(92)).eval()
    assert (sizes(model.face), sizes(model.motion), sizes(model.fuse)) == ([32, 64, 128, 256], units, [64, 1])
    assert model(torch.rand(2, 200, 200, 3), torch.rand(2, 92), torch.ones(2, 2))["high"].shape == (2, 1)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_one_step_is_what_torchs_own_layer_gives(kind):
    step, x = OneStep(kind, 92, 16), torch.randn(5, 92)
    assert torch.allclose(step(x), step.layer(x[None])[0][0], atol=1e-6)


def test_a_study_trains_to_a_gated_bundle_for_each_phase_and_is_scored(tmp_path):
    study = tmp_path / "study"
    assert (
        cotrust("sim", "cohort", "--handover", "--people", 3, "--pace", 0.3, "--out", study).returncode == 0
    )
    done = cotrust("train", study, "--model", "fusion", "--epochs", 2, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    for phase in ("handing", "pouring"):
        manifest = bundle.load("fusion", tmp_path / "out" / phase).manifest
        assert list(manifest["scores"]["agreement"]) == ["ai-edge-litert", "tflite-runtime"]
    (result,) = json_lines("evaluate", study, "--model", "fusion", "--epochs", 1, "--folds", 2, "--json")
    assert {"face", "motion", "both"} <= result["phases"]["pouring"].keys()
    assert 0 <= result["phases"]["pouring"]["both"]["auc"] <= 1


def test_a_study_without_faces_is_refused(cohort):
    assert "face crop" in refusal("evaluate", cohort, "--model", "fusion")
