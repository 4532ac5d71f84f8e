"""A published vision transformer (ViT) as a frozen feature extractor for any image size."""

from typing import Any

import timm
import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn.functional import interpolate

from linepatrol.modeling.hub import EncoderReference
from linepatrol.modeling.layers import InputNormalization

TOKEN_STRIDE = 16

_OUTPUT_LAYER_COUNT = 4
_CUBIC_COEFFICIENT = -0.5  # The value in torch's antialiased bicubic filter.


class FrozenVit(nn.Module):
    """Maps RGB values in [0, 255], shape (B, 3, H, W), to tokens (B, channels, H / 16, W / 16).

    The tokens of four evenly spaced layers are concatenated. The weights are non-persistent
    buffers, so no optimizer, weight average, checkpoint or weights file contains them.
    """

    def __init__(self, encoder: EncoderReference) -> None:
        super().__init__()
        self.normalize = InputNormalization()
        self.vit = create_empty_vit(encoder.name)
        weights = load(encoder.read_weights())
        for name, _ in [*self.vit.named_parameters()]:
            module_name, _, attribute = name.rpartition(".")
            module = self.vit.get_submodule(module_name)
            delattr(module, attribute)
            module.register_buffer(attribute, weights[name], persistent=False)
        self._output_depths = _get_output_depths(self.vit)
        self.out_channels = get_token_channels(self.vit)

    def forward(self, pixels: Tensor) -> Tensor:
        vit = self.vit
        rows, columns = (side // TOKEN_STRIDE for side in pixels.shape[2:])
        # DINOv2's patches are 14 pixels wide. Resizing aligns them with the detector's strides.
        patch_side = vit.patch_embed.patch_size[0]
        resized = interpolate(
            self.normalize(pixels), (rows * patch_side, columns * patch_side), mode="bilinear"
        )
        patches = vit.patch_embed.proj(resized).flatten(2).mT
        patches = patches + self._resample_position_embedding(rows, columns)
        class_token = (vit.cls_token + vit.pos_embed[:, :1]).expand(pixels.shape[0], -1, -1)
        tokens = torch.cat([class_token, patches], dim=1)
        outputs = []
        for depth, block in enumerate(vit.blocks, start=1):
            tokens = block(tokens)
            if depth in self._output_depths:
                outputs.append(vit.norm(tokens[:, 1:]))
        return torch.cat(outputs, dim=2).mT.reshape(-1, self.out_channels, rows, columns)

    def _resample_position_embedding(self, rows: int, columns: int) -> Tensor:
        """Return the position embedding of the patches, shape (rows * columns, channels)."""
        grid_rows, grid_columns = self.vit.patch_embed.grid_size
        embedding: Tensor = self.vit.pos_embed[0, 1:].reshape(grid_rows, -1)
        row_weights = compute_bicubic_weights(grid_rows, rows, embedding.device)
        column_weights = compute_bicubic_weights(grid_columns, columns, embedding.device)
        embedding = (row_weights @ embedding).reshape(rows, grid_columns, self.vit.embed_dim)
        return (column_weights @ embedding).flatten(0, 1)


def create_empty_vit(model_name: str) -> Any:
    """Return the timm model `model_name` without a classifier, and with no memory for weights."""
    with torch.device("meta"):
        return timm.create_model(model_name, num_classes=0)


def get_token_channels(vit: Any) -> int:
    """Return the number of channels that `FrozenVit` outputs for the timm model `vit`."""
    return len(_get_output_depths(vit)) * int(vit.embed_dim)


def _get_output_depths(vit: Any) -> set[int]:
    depth = len(vit.blocks)
    return {depth * (index + 1) // _OUTPUT_LAYER_COUNT for index in range(_OUTPUT_LAYER_COUNT)}


def compute_bicubic_weights(in_length: int, out_length: int, device: torch.device) -> Tensor:
    """Return the matrix (out_length, in_length) of antialiased bicubic resampling along one axis.

    timm calls `interpolate` for this, but OpenVINO does not antialias an ONNX `Resize`.
    """
    in_centers, out_centers = (
        torch.arange(length, device=device) + 0.5 for length in (in_length, out_length)
    )
    scale = in_length / (out_centers[-1] + 0.5)  # A tensor, so that it exports as dynamic.
    x = (in_centers - out_centers[:, None] * scale).abs() / scale.clamp(min=1)
    a = _CUBIC_COEFFICIENT
    inner, outer = ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4)
    weights = torch.where(x < 1, inner, outer) * (x < 2)
    return weights / weights.sum(dim=1, keepdim=True)
