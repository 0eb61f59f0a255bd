"""The optimisation loop that every network is trained with."""

from collections.abc import Callable

import torch
from torch import nn

from beliefscope.core.inference.device import replayable
from beliefscope.core.progress import Progress


def quick_products(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16, on a processor that is quicker at those."""
    quick = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=quick)


def optimise(
    network: nn.Module,
    backward: Callable[[], torch.Tensor],
    steps: int,
    task: str,
    progress: Progress,
    rate: float = 3e-3,
    decay: float = 0.02,
    replay: bool = True,
) -> None:
    """AdamW on a one-cycle schedule. `backward` leaves a batch's gradients and returns its loss.

    On a GPU its work is recorded once and replayed. If it draws on the host, turn `replay` off.
    """
    device = next(network.parameters()).device
    on_gpu = device.type == "cuda"
    optimiser = torch.optim.AdamW(
        network.parameters(),
        torch.tensor(rate, device=device) if on_gpu else rate,
        weight_decay=decay,
        fused=True,
        capturable=on_gpu,
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=max(steps, 20), pct_start=0.1, cycle_momentum=False
    )

    def update() -> torch.Tensor:
        optimiser.zero_grad()
        loss = backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        return loss.detach()

    network.train()
    take_step = replayable(update) if on_gpu and replay else update
    for step in range(steps):
        loss = take_step()
        if step % (100 if on_gpu else 10) == 0:
            progress(task, step / steps, loss.item())
        schedule.step()
    network.eval()
