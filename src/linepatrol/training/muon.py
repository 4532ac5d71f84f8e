"""The Muon optimizer (Jordan et al., 2024), for convolutions and in float32.

`torch.optim.Muon` accepts only matrices, and computes in bfloat16, which most CPUs emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_UPDATE_RMS = 0.2  # That of AdamW's updates, so that both take the same learning rate.
_EIGENVALUE_FLOOR = 1e-6  # Relative to their sum. Weaker directions are rounding error.
_BLOCK_ROW_COUNT = 128


class Muon(torch.optim.AdamW):
    """Takes orthogonalized momentum steps for weight matrices, and AdamW steps for the rest."""

    def __init__(self, groups: Iterable[dict[str, Any]], momentum: float) -> None:
        super().__init__(groups, betas=(momentum, 0.99), fused=True)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and _is_weight_matrix(parameter):
                    self._update_matrix(parameter, group)
                    parameter.grad = None  # AdamW skips a parameter without a gradient.
        super().step()

    def _update_matrix(self, parameter: Tensor, group: dict[str, Any]) -> None:
        state, (momentum, _) = self.state[parameter], group["betas"]
        assert parameter.grad is not None
        if not state:
            state |= {"step": torch.zeros(()), "exp_avg": torch.zeros_like(parameter)}
        average = state["exp_avg"].lerp_(parameter.grad, 1 - momentum)
        update = compute_orthogonal_update(parameter.grad.lerp(average, momentum).flatten(1))
        parameter.mul_(1 - group["lr"] * group["weight_decay"])
        parameter.sub_(update.reshape(parameter.shape), alpha=group["lr"] * _UPDATE_RMS)


def compute_orthogonal_update(gradient: Tensor) -> Tensor:
    """Return the matrix `gradient` with equal singular values, at an RMS of at most 1.

    A large matrix is orthogonalized in blocks, since the cost grows with its shorter side.
    """
    if gradient.shape[0] > gradient.shape[1]:
        return compute_orthogonal_update(gradient.T).T
    blocks = [_orthogonalize_rows(block) for block in torch.split(gradient, _BLOCK_ROW_COUNT)]
    return torch.cat(blocks).mul_(gradient.shape[1] ** 0.5)


def _orthogonalize_rows(matrix: Tensor) -> Tensor:
    matrix = matrix / matrix.norm().clamp(min=torch.finfo(matrix.dtype).tiny)
    # In float32, LAPACK can fail to converge on the Gram matrix of a layer with dead channels.
    eigenvalues, eigenvectors = (x.float() for x in torch.linalg.eigh((matrix @ matrix.T).double()))
    scales = eigenvalues.clamp(min=0).add(_EIGENVALUE_FLOOR).rsqrt()
    orthogonal: Tensor = (eigenvectors * scales) @ eigenvectors.T @ matrix
    return orthogonal


def _is_weight_matrix(parameter: Tensor) -> bool:
    """Return whether `parameter` mixes channels. Depthwise convolutions and biases do not."""
    return parameter.ndim > 1 and parameter.shape[1] > 1
