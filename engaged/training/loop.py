"""The optimization loop that every network here is trained with."""

import copy
import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

log = logging.getLogger(__name__)

Batch = TypeVar("Batch")


def optimize(
    net: torch.nn.Module,
    loss_of: Callable[[Batch], torch.Tensor],
    batches: Callable[[], Sequence[Batch]],
    validation: Sequence[Batch],
    epochs: int,
    learning_rate: float,
    weight_decay: float = 0.01,
) -> None:
    """Train `net` in place, and leave it at the epoch with the lowest validation loss."""
    # These networks are too small to gain from threads, which stall badly on a busy machine.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    optimizer = torch.optim.AdamW(
        net.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )
    best_loss, best_state = np.inf, net.state_dict()
    for epoch in range(epochs):
        net.train()
        losses = []
        epoch_batches = batches()
        for index, batch in enumerate(epoch_batches):
            progress = (epoch + (index + 1) / len(epoch_batches)) / epochs
            optimizer.param_groups[0]["lr"] = learning_rate * min(20 * progress, 1.02 - progress)
            loss = loss_of(batch)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
            losses.append(loss.item())
        net.eval()
        with torch.no_grad():
            unseen = float(np.mean([loss_of(batch).item() for batch in validation]))
        log.info("epoch %d: loss %.4f, in validation %.4f", epoch + 1, np.mean(losses), unseen)
        if unseen < best_loss:
            best_loss, best_state = unseen, copy.deepcopy(net.state_dict())
    net.load_state_dict(best_state)
