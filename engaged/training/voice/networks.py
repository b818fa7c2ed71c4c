"""The gate, the frozen encoder and the labeller, as PyTorch modules."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from engaged.detectors.spectrum import BANDS, FRAMES_PER_BLOCK
from engaged.detectors.voice.gate import LEVELS
from engaged.detectors.voice.labeller import BLOCKS_PER_STEP, LABELS
from engaged.detectors.voice.utterances import MAX_BLOCKS

WHISPER = "openai/whisper-tiny"
WHISPER_LAYERS = 3
WHISPER_WIDTH = 384
FEATURES = WHISPER_LAYERS * WHISPER_WIDTH + 2
# Decades of power. What lies further under an utterance's peak is the recording, not the voice.
DYNAMIC_RANGE = 6.0
MAX_CUT = 4.0


def loudness(levels: Tensor) -> Tensor:
    """The base-10 logarithm of the summed power along the last axis."""
    return torch.logsumexp(levels * math.log(10), dim=-1, keepdim=True) / math.log(10)


class GateNet(nn.Module):
    WIDTH = 128

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(5 * BANDS + 3, self.WIDTH)
        self.lstm = nn.LSTM(self.WIDTH, self.WIDTH)
        self.exit = nn.Linear(2 * self.WIDTH, 1 + 2 * BANDS)

    def decide(
        self, levels: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        """From (blocks, batch, 3, LEVELS): the voice logit, the levels kept, and the state."""
        left, taken = levels[:, :, 0], levels[:, :, 1]
        bands = levels.reshape(*levels.shape[:3], FRAMES_PER_BLOCK, BANDS).mean(dim=3)
        # Spectral shape apart from loudness, so that one shape need not be learnt at every gain.
        overall = loudness(bands)
        shapes = ((bands - overall).clamp(min=-7) + 3) / 2
        margins = (bands[:, :, :1] - bands[:, :, 1:]).clamp(-4, 4) / 2
        inputs = [shapes.flatten(2), margins.flatten(2), (overall.flatten(2) + 3) / 2]
        entered = functional.relu(self.entry(torch.cat(inputs, dim=-1)))
        remembered, state = self.lstm(entered, state)
        outputs = self.exit(torch.cat([entered, remembered], dim=-1))
        voice, offset, slope = outputs.split([1, BANDS, BANDS], dim=-1)
        # Each band is cut by how close it lies to its own echo, on a curve that the LSTM sets.
        offset, slope = (part.repeat(1, 1, FRAMES_PER_BLOCK) for part in (offset, slope))
        cut = functional.softplus(offset - 2 + (slope + 0.5) * (taken - left).clamp(-3, 3))
        assert state is not None
        return voice, left - cut.clamp(max=MAX_CUT), state

    def forward(self, levels: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        voice, kept, (hidden, cell) = self.decide(levels[:, None], (hidden, cell))
        echo = loudness(levels[:, None, :2].flatten(2)) - loudness(kept)
        return torch.cat([kept, voice.sigmoid(), echo.clamp(0, 4) / 2], dim=-1)[:, 0], hidden, cell


class Encoder(nn.Module):
    """Whisper's first layers, run on the utterance alone instead of on 30 padded seconds."""

    positions: Tensor

    def __init__(self) -> None:
        from transformers import WhisperModel

        super().__init__()
        whisper = WhisperModel.from_pretrained(WHISPER, attn_implementation="eager").encoder
        # As matrix products, which have fast 8-bit kernels where convolutions do not.
        self.first, self.second = _as_linear(whisper.conv1), _as_linear(whisper.conv2)
        self.layers = whisper.layers[:WHISPER_LAYERS]
        self.register_buffer("positions", whisper.embed_positions.weight[: 2 * MAX_BLOCKS].detach())

    def forward(self, rows: Tensor) -> Tensor:
        frames = rows[:, :LEVELS].reshape(-1, BANDS)
        # Whisper's scaling, after bringing every utterance to the same peak.
        frames = ((frames - frames.max()).clamp(min=-DYNAMIC_RANGE) + 5) / 4
        hidden = functional.gelu(self.first(_with_neighbours(frames)))
        hidden = functional.gelu(self.second(_with_neighbours(hidden)[::2]))
        hidden = (hidden + self.positions[: hidden.shape[0]])[None]
        depths = []
        for layer in self.layers:
            hidden = layer(hidden, None)
            depths.append(functional.layer_norm(hidden[0], [WHISPER_WIDTH]))
        features = torch.cat([*depths, rows[:, LEVELS:]], dim=-1)
        return functional.avg_pool1d(features.T[None], BLOCKS_PER_STEP)[0].T


def _as_linear(convolution: nn.Conv1d) -> nn.Linear:
    linear = nn.Linear(3 * convolution.in_channels, convolution.out_channels)
    weight = convolution.weight.transpose(1, 2).flatten(1)
    linear.load_state_dict({"weight": weight, "bias": convolution.bias})
    return linear


def _with_neighbours(frames: Tensor) -> Tensor:
    padded = functional.pad(frames, (0, 0, 1, 1))
    return torch.cat([padded[:-2], frames, padded[2:]], dim=-1)


class CtcNet(nn.Module):
    """The labeller: a BLSTM with `units` in each direction."""

    center: Tensor
    scale: Tensor

    def __init__(
        self, features: int = FEATURES, units: int = 96, layers: int = 1, dropped: float = 0.55
    ) -> None:
        super().__init__()
        self.dropped = dropped
        self.register_buffer("center", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.entry = nn.Linear(features, 2 * units)
        self.blstm = nn.LSTM(2 * units, units, layers, bidirectional=True)
        self.exit = nn.Linear(2 * units, 1 + len(LABELS))

    def log_probabilities(self, features: Tensor) -> Tensor:
        """From (steps, batch, features) to (steps, batch, the blank and then the labels)."""
        features = (features - self.center) / self.scale
        if self.training:  # The same features are dropped for a whole utterance.
            features = features * functional.dropout(torch.ones_like(features[:1]), self.dropped)
        entered = functional.dropout(functional.gelu(self.entry(features)), 0.2, self.training)
        remembered = functional.dropout(self.blstm(entered)[0], 0.2, self.training)
        return functional.log_softmax(self.exit(remembered).float(), dim=-1)

    def forward(self, features: Tensor) -> Tensor:
        return self.log_probabilities(features[:, None])[:, 0, 1:].exp()
