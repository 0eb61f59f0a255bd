"""The optimisation loop that every network is trained with."""

from collections.abc import Callable

import torch
from torch import nn

from ..progress import Progress


def optimise(
    network: nn.Module,
    backward: Callable[[], torch.Tensor],
    steps: int,
    task: str,
    progress: Progress,
    rate: float = 3e-3,
    decay: float = 0.02,
) -> None:
    """AdamW on a one-cycle schedule. `backward` leaves a batch's gradients and returns its loss."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=max(steps, 20), pct_start=0.1, cycle_momentum=False
    )
    network.train()
    for step in range(steps):
        optimiser.zero_grad()
        loss = backward()
        if step % 10 == 0:
            progress(task, step / steps, loss.item())
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    network.eval()
