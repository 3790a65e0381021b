"""Muon: each convolution's update is made orthogonal, so that its rare directions are learnt as fast as common ones.

Torch's own takes only matrices and, like Ultralytics', works in bfloat16, which many processors can only emulate.
"""

from collections import defaultdict
from typing import Any

import torch

# Keller Jordan's quintic for the Newton-Schulz iteration. Five rounds gave no better model than three.
QUINTIC, ROUNDS = (3.4445, -4.775, 2.0315), 3
MOMENTUM = 0.9
# The learning rate of biases, norms and the output layers, which AdamW trains, as a share of Muon's.
REST_SHARE = 0.2


def orthogonal(matrices: torch.Tensor) -> torch.Tensor:
    """A stack of matrices with their singular values brought close to 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ROUNDS):
        gram = wide @ wide.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=QUINTIC[1], alpha=QUINTIC[2])
        wide = torch.baddbmm(wide, polynomial, wide, beta=QUINTIC[0])
    return wide.mT * (matrices.shape[1] / matrices.shape[2]) ** 0.5 if tall else wide


class Muon(torch.optim.AdamW):
    """For the convolutions that mix channels and feed a norm. Every other weight is left to AdamW."""

    def __init__(self, network: torch.nn.Module, rate: float, decay: float, dtype: torch.dtype) -> None:
        convolutions = (layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d))
        own = [c.weight for c in convolutions if c.bias is None and c.groups == 1 and c.weight.requires_grad]
        rest = [weight for weight in network.parameters() if weight.requires_grad and all(weight is not w for w in own)]
        groups = [{"params": own, "weight_decay": decay}, {"params": rest, "lr": rate * REST_SHARE}]
        super().__init__(groups, lr=rate, weight_decay=0, fused=rest[0].device.type in ("cpu", "cuda"))
        # Updates of one shape lie in one stack, and are worked on together.
        alike = defaultdict(list)
        for weight in own:
            alike[len(weight), weight[0].numel()].append(weight)
            self.state[weight] = {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
        self.dtype = dtype
        self.stacks = [weights[0].new_zeros(len(weights), *shape) for shape, weights in alike.items()]
        self.updates = {
            weight: matrix.as_strided(weight.shape, weight.stride())
            for stack, weights in zip(self.stacks, alike.values(), strict=True)
            for matrix, weight in zip(stack, weights, strict=True)
        }

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        weights = [weight for weight in group["params"] if weight.grad is not None]
        slopes, updates = [weight.grad for weight in weights], [self.updates[weight] for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, slopes, 1 - MOMENTUM)
        torch._foreach_lerp_(slopes, momenta, MOMENTUM)
        torch._foreach_copy_(updates, slopes)
        for stack in self.stacks:
            stack.copy_(orthogonal(stack.to(self.dtype)))
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(weights, updates, alpha=-group["lr"])
        for weight in weights:
            weight.grad = None
        return super().step(closure)
