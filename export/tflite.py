"""PyTorch to float TFLite, and float TFLite to int8."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from edge.runtime import Tensors, silenced


@contextmanager
def _quiet() -> Iterator[None]:
    """The converter and the quantiser print pages. A failure is an exception, and still shows."""
    os.environ["LITERT_TORCH_SHOW_PROGRESS"] = "n"
    with silenced(sys.__stdout__), silenced(sys.__stderr__):
        yield


def convert(model: torch.nn.Module, batch: Tensors) -> bytes:
    """For one row at a time, of inputs named and shaped as in `batch`."""
    with _quiet(), tempfile.TemporaryDirectory() as scratch:
        import litert_torch

        sample = {name: torch.tensor(rows[:1]) for name, rows in batch.items()}
        path = Path(scratch, "float.tflite")
        litert_torch.convert(model.eval(), sample_kwargs=sample).export(str(path))
        return path.read_bytes()


def quantize(model: bytes, calibration: Tensors, rules: dict[str, str], per_channel: bool) -> bytes:
    """Static int8 weights and activations. `rules` maps an operation to a pattern for where it applies."""
    with _quiet():
        from ai_edge_quantizer import calibrator, qtyping, quantizer, recipe_manager
        from ai_edge_quantizer.utils.qsv_utils import min_max_update

        recipe = recipe_manager.RecipeManager()
        grain = qtyping.QuantGranularity.CHANNELWISE if per_channel else qtyping.QuantGranularity.TENSORWISE
        for operation, scope in rules.items():
            recipe.add_static_config(
                scope, qtyping.TFLOperationName[operation], 8, 8, weight_granularity=grain
            )
        count = len(next(iter(calibration.values())))
        rows = [{name: values[at : at + 1] for name, values in calibration.items()} for at in range(count)]
        # The stock calibration averages each range, and so clips the rare case: a large F, say.
        ranges = calibrator.Calibrator(bytearray(model), qsv_update_func=min_max_update)
        ranges.calibrate({"serving_default": rows}, recipe)
        tool = quantizer.Quantizer(bytearray(model), recipe.get_quantization_recipe())
        return bytes(tool.quantize(ranges.get_model_qsvs()).quantized_model)
