"""Linear discriminant analysis (LDA) of the encoder's tokens: objects against their background."""

from collections.abc import Sequence

import torch
from torch import Tensor

from linepatrol.data.transforms.mosaic import CLASS_MASK_CELL_PX
from linepatrol.modeling.frozen_vit import TOKEN_STRIDE
from linepatrol.modeling.heads import compute_cell_centers
from linepatrol.training.batch_builder import TrainingSample

# Squared distances from the center of a box, where 1 is its inscribed ellipse.
_MAX_OBJECT_DISTANCE = 0.8
_MIN_BACKGROUND_DISTANCE = 1.6
_MIN_RADIUS_PX = 0.8 * TOKEN_STRIDE  # So that every box contains a token.
_BACKGROUND_TOKEN_COUNT = 4000
_SHRINKAGE = 3.0  # Added to the variances, relative to their mean.


def fit_probe(
    token_maps: Sequence[Tensor], samples: Sequence[TrainingSample], class_id: int
) -> tuple[Tensor, Tensor] | None:
    """Return the weights and bias that map the mean background to 0 and the mean object to 1.

    Each of `token_maps` has the shape (1, channels, H, W). Return None if either has no token.
    """
    step = max(sum(m[0, 0].numel() for m in token_maps) // _BACKGROUND_TOKEN_COUNT, 1)
    object_means, backgrounds = [], []
    for token_map, sample in zip(token_maps, samples, strict=True):
        tokens = token_map[0].permute(1, 2, 0).flatten(0, 1)
        cell_xy = compute_cell_centers(token_map, TOKEN_STRIDE)
        distances = _compute_squared_distances(cell_xy, sample.xyxy[sample.class_ids == class_id])
        if (is_object := distances < _MAX_OBJECT_DISTANCE).any():
            object_means.append(tokens[is_object].float().mean(dim=0))
        columns, rows = (cell_xy // CLASS_MASK_CELL_PX).long().T
        is_annotated = sample.annotated_class_mask[rows, columns, class_id]
        indices = (is_annotated & (distances > _MIN_BACKGROUND_DISTANCE)).nonzero()[::step, 0]
        backgrounds.append(tokens[indices])
    background = torch.cat(backgrounds).float()
    if not object_means or len(background) < 2:
        return None
    background_mean = background.mean(dim=0)
    difference = torch.stack(object_means).mean(dim=0) - background_mean
    covariance = background.T.cov()
    covariance.diagonal().add_(_SHRINKAGE * covariance.diagonal().mean() + 1e-6)
    weights = torch.linalg.solve(covariance, difference)
    weights /= (weights @ difference).clamp(min=1e-6)
    return weights, -weights @ background_mean


def _compute_squared_distances(cell_xy: Tensor, xyxy: Tensor) -> Tensor:
    """Return each cell's squared distance to the nearest box, in radii of that box."""
    if not len(xyxy):
        return torch.full((len(cell_xy),), torch.inf)
    centers = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    radii = ((xyxy[:, 2:] - xyxy[:, :2]) / 2).clamp(min=_MIN_RADIUS_PX)
    return ((cell_xy[:, None] - centers) / radii).square().sum(dim=-1).amin(dim=1)
