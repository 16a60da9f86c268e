import pytest
import torch

from edge.trust.inputs import FROM_REST, MEMBERS, PARTS
from export.compact import Compact
from export.pptp import PPTP, Config
from export.trust import golden_inputs


@pytest.fixture
def model():
    torch.manual_seed(0)
    model = PPTP(Config()).eval()
    with torch.no_grad():
        for name, values in model.named_parameters():
            if name.endswith("gain"):
                values.uniform_(0.5, 1.5)
        yield model


@pytest.fixture
def inputs():
    """Row n lacks part n, and the last lacks none."""
    return {name: torch.tensor(golden_inputs()[name]) for name in PPTP.INPUTS}


def test_24_layers_of_which_every_fourth_fuses(model):
    assert [layer.cross is not None for layer in model.layers] == [False, False, False, True] * 6


def test_three_levels_are_the_sums_of_seven(model, inputs):
    out = model(**inputs)
    seven = out["level7"]
    assert torch.allclose(
        out["level3"], torch.stack([seven[:, :3].sum(1), seven[:, 3], seven[:, 4:].sum(1)], 1)
    )
    assert torch.allclose(seven.sum(1), torch.ones(6))


@pytest.mark.parametrize("part", PARTS)
def test_an_input_matters_exactly_when_it_is_present(model, inputs, part):
    other = inputs | {part: 30 * torch.rand_like(inputs[part])}
    changed = (model(**inputs)["embedding"] != model(**other)["embedding"]).any(1)
    assert changed.tolist() == [name != part for name in (*PARTS, "none")]


def test_revin_erases_level_and_size(model, inputs):
    other = inputs | {"ecg": 3 * inputs["ecg"] + 20, "gsr": 2 * inputs["gsr"]}
    assert torch.allclose(model(**inputs)["level7"], model(**other)["level7"], atol=1e-4)


def test_folding_changes_nothing(model, inputs):
    before = model(**inputs)["embedding"]
    assert torch.allclose(model.fold()(**inputs)["embedding"], before, atol=1e-4)


@torch.no_grad()
def test_the_default_model_is_ordinal_and_reads_only_the_context_that_is_known():
    torch.manual_seed(0)
    model = Compact().eval()
    torch.nn.init.normal_(model.direct.weight, std=0.1)
    inputs = {name: torch.tensor(golden_inputs()[name]) for name in Compact.INPUTS}
    seven = model(**inputs)["level7"]
    assert torch.allclose(seven.sum(1), torch.ones(6))
    for at, part in enumerate([*MEMBERS, FROM_REST]):
        other = model(**inputs | {"context": inputs["context"] + torch.tensor(part)})["level7"]
        assert (other != seven).any(1).tolist() == [row != at for row in range(6)]
    # Further up the scale, every level and those below it become less likely.
    model.head.bias[0] += 1
    assert (model(**inputs)["level7"].cumsum(1)[:, :6] < seven.cumsum(1)[:, :6]).all()
