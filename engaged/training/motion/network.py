"""The network of Huang, Fukuda and Nishida 2019."""

import torch
from torch import Tensor, nn

from engaged.extensions.motion.features import RATE_HZ, MotionCard
from engaged.extensions.prosody import FRAMES_PER_S

UNITS_PER_INPUT = 8
BRANCH_WIDTH = 128
JOINT_WIDTH = 512


class Branch(nn.Module):
    def __init__(self, cell: str, frames: int, columns: int) -> None:
        super().__init__()
        self.shape, self.size, units = (
            (frames, columns),
            frames * columns,
            UNITS_PER_INPUT * columns,
        )
        recurrent = {"gru": nn.GRU, "lstm": nn.LSTM}.get(cell)
        self.recurrent = recurrent(columns, units, batch_first=True) if recurrent else None
        self.flat = None if recurrent else nn.Linear(self.size, units)
        self.dense = nn.Linear(units, BRANCH_WIDTH)

    def forward(self, rows: Tensor) -> Tensor:
        if self.recurrent is not None:
            return self.dense(self.recurrent(rows.reshape(-1, *self.shape))[0][:, -1]).relu()
        assert self.flat is not None
        return self.dense(self.flat(rows).relu()).relu()


class MotionNet(nn.Module):
    """A branch for each of video and audio that has columns. `cell` is gru, lstm or mlp."""

    def __init__(self, cell: str, card: MotionCard) -> None:
        super().__init__()
        sizes = ((RATE_HZ, len(card.video.names)), (FRAMES_PER_S, len(card.audio.names)))
        branches = [
            Branch(cell, card.window_s * rate, columns) for rate, columns in sizes if columns
        ]
        self.sizes, self.branches = [branch.size for branch in branches], nn.ModuleList(branches)
        self.joint = nn.Linear(BRANCH_WIDTH * len(branches), JOINT_WIDTH)
        self.exit = nn.Linear(JOINT_WIDTH, len(card.outputs.names))
        # It starts at the mean pose, and leaves that only as far as the data asks.
        for parameter in self.exit.parameters():
            nn.init.zeros_(parameter)

    def forward(self, rows: Tensor) -> Tensor:
        parts = [
            branch(part)
            for branch, part in zip(self.branches, torch.split(rows, self.sizes, 1), strict=True)
        ]
        return self.exit(self.joint(torch.cat(parts, 1)).relu())
