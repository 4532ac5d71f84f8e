"""A tiny, randomly initialized stand-in for DINOv2, which needs no download."""

import hashlib

import timm
import torch
from safetensors.torch import save_file
from timm.models import VisionTransformer, register_model

from linepatrol.modeling.hub import WEIGHTS_FILE_NAME, EncoderReference


@register_model
def vit_stub_patch14(num_classes=0, dynamic_img_size=False, **_):
    return VisionTransformer(
        img_size=126,
        patch_size=14,
        embed_dim=64,
        depth=4,
        num_heads=2,
        init_values=1,
        num_classes=num_classes,
        dynamic_img_size=dynamic_img_size,
    )


def write_tiny_encoder(directory):
    """Write random weights to `directory`, and return their reference and the timm model."""
    torch.manual_seed(0)
    vit = timm.create_model("vit_stub_patch14", dynamic_img_size=True).eval()
    for parameter in vit.parameters():  # Equal or zero tensors would hide a wrong byte range.
        parameter.data += 0.1 * torch.randn_like(parameter)
    path = directory / WEIGHTS_FILE_NAME
    save_file(vit.state_dict(), path)
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return EncoderReference(name="vit_stub_patch14", sha256=sha256), vit
