"""Inspection of the layers and receptive fields of torch modules."""

import torch


def find_layers(module, layer_type):
    return [layer for layer in module.modules() if isinstance(layer, layer_type)]


def compute_receptive_field(compute_output, input_shape):
    """Return the (H, W) mask of the input positions that affect the top-left output cell."""
    inputs = torch.rand(input_shape, requires_grad=True)
    compute_output(inputs)[..., 0, 0].sum().backward()
    return inputs.grad[0].ne(0).any(dim=0)
