"""From a PyTorch module to an ONNX file that the daemon's `Network` accepts."""

import io
import json
import warnings
from typing import Any

import onnx
import torch

from engaged.detectors.network import FORMAT


def to_onnx(
    module: torch.nn.Module, example: tuple[torch.Tensor, ...], role: str, **metadata: Any
) -> onnx.ModelProto:
    """The first input may have any length. Any others are a recurrent state."""
    names = ["input", "hidden", "cell"][: len(example)]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of every LSTM and shape.
        torch.onnx.export(
            module.eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes={"input": {0: "length"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    describe(model, role, **metadata)
    return model


def describe(model: onnx.ModelProto, role: str, **metadata: Any) -> None:
    properties = {key: json.dumps(value) for key, value in metadata.items()}
    onnx.helper.set_model_props(model, {"role": role, "format": FORMAT, **properties})
