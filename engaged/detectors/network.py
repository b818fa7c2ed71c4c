"""A trained network, run by ONNX Runtime on the calling thread alone."""

from pathlib import Path

import numpy as np
import onnxruntime

from engaged.arrays import Floats
from engaged.errors import InputError, blaming

FORMAT = "1"

onnxruntime.disable_telemetry_events()


class Network:
    def __init__(self, path: Path, role: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Utterances come in every length, and an arena would keep the largest of each for good.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        with blaming(path):
            weights = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception:  # Its errors share no narrower base class.
            raise InputError(f"{path}: is not an ONNX model") from None
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        if (self.metadata.get("role"), self.metadata.get("format")) != (role, FORMAT):
            raise InputError(f"{path}: is not a {role} model of format {FORMAT}")
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, *inputs: Floats) -> list[Floats]:
        feed = dict(zip(self._inputs, inputs, strict=True))
        outputs: list[Floats] = self._session.run(self._outputs, feed)
        return outputs

    def blank_state(self) -> list[Floats]:
        """Zeros for every input after the first: the memory of a recurrent network."""
        return [np.zeros(port.shape, np.float32) for port in self._session.get_inputs()[1:]]
