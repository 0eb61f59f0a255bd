"""The two layers that the ECG's networks are made of. Time is the last axis but one."""

import torch
from torch import Tensor, nn


class Residual(nn.Linear):
    """A convolution of three taps, `gap` apart, as matrix products over shifted views.

    It looks both ways if `gap` is positive, and back only if it is negative. It does not pad.
    """

    def __init__(self, channels: int, gap: int) -> None:
        super().__init__(3 * channels, channels)
        self.gap = gap

    def forward(self, hidden: Tensor) -> Tensor:
        gap = abs(self.gap)
        taps = [hidden.narrow(-2, tap * gap, hidden.shape[-2] - 2 * gap) for tap in range(3)]
        return taps[1 if self.gap > 0 else 2] + super().forward(torch.cat(taps, dim=-1)).relu_()


def pool_leads(hidden: Tensor, trust: Tensor) -> Tensor:
    """(..., leads, T, C) -> (..., T, C), weighted by the softmax of (..., leads, T, heads).

    A mean, unlike a sum or a maximum, keeps its scale for any number of leads.
    """
    if hidden.shape[-3] == 1:
        return hidden.squeeze(-3)
    grouped = hidden.unflatten(-1, (trust.shape[-1], -1))
    return (grouped * trust.softmax(-3).unsqueeze(-1)).sum(-4).flatten(-2)
