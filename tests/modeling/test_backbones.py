"""The MobileNetV4 backbone, and the adapter for any timm model."""

import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import save_file

from linepatrol import RefusedError
from linepatrol.modeling import backbones, layers
from linepatrol.modeling.backbones import MobileNetV4Backbone, TimmBackbone
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec


@torch.no_grad()
def test_mobilenet_stem_folds_input_normalization():
    name = "mobilenetv4_conv_small.e2400_r224_in1k"
    torch.manual_seed(0)
    stem = MobileNetV4Backbone(name, pretrained=False).stem.eval()
    torch.manual_seed(0)
    classifier = timm.create_model(name).eval()
    pixels = torch.rand(1, 3, 32, 32) * 255
    normalized = layers.InputNormalization()(pixels)
    expected = classifier.blocks[0](classifier.bn1(classifier.conv_stem(normalized)))
    # The first row and column differ, because zero padding precedes the folded normalization.
    torch.testing.assert_close(stem(pixels)[..., 1:, 1:], expected[..., 1:, 1:], atol=1e-4, rtol=0)


def test_frozen_stem_per_sample_equals_batched():
    # Double precision, because the two paths sum in different orders.
    backbone = MobileNetV4Backbone(PatrolNetSpec().backbone, pretrained=False).eval().double()
    pixels = torch.rand(3, 3, 64, 64).double()
    expected = backbone(pixels)
    backbone.training = True
    torch.testing.assert_close(backbone(pixels), expected)


def test_mobilenet_first_layer_matches_timm():
    name = PatrolNetSpec().backbone
    torch.manual_seed(1)
    backbone = MobileNetV4Backbone(name, pretrained=False).eval()
    torch.manual_seed(1)
    classifier = timm.create_model(name).eval()
    pixels = torch.rand(1, 3, 64, 64) * 255
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    expected = classifier.bn1(classifier.conv_stem((pixels / 255 - mean) / std))

    inner = (..., slice(1, None), slice(1, None))  # The padding is black instead of gray.
    torch.testing.assert_close(backbone.stem[:2](pixels)[inner], expected[inner], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("resnet18", [128, 256, 512]),
        ("efficientnet_b0", [40, 112, 320]),
        ("convnext_atto", [80, 160, 320]),
        ("mobilenetv4_conv_small", [64, 96, 128]),
    ],
)
def test_network_exposes_feature_maps_at_strides_8_16_32(name, channels):
    with torch.device("meta"):
        network = PatrolNetSpec(backbone=name, width=24).build_network(1)
        features = network(torch.empty(2, 3, 64, 96)).features
    sizes = [(8, 12), (4, 6), (2, 3)]
    assert [x.shape[1] for x in features.backbone] == channels
    assert [x.shape[2:] for x in features.backbone] == sizes
    assert [x.shape for x in features.neck] == [(2, 24, *size) for size in sizes]


@torch.no_grad()
def test_pretrained_backbone_matches_timm_with_its_own_normalization(monkeypatch, tmp_path):
    name = "mobilenetv3_small_050.lamb_in1k"
    classifier = timm.create_model(name).eval()
    for module in classifier.modules():  # Keeps the activations from vanishing.
        if isinstance(module, torch.nn.BatchNorm2d):
            module.bias.uniform_()
    save_file(classifier.state_dict(), tmp_path / "model.safetensors")
    monkeypatch.setattr(
        backbones, "fetch_imagenet_weights", lambda _: str(tmp_path / "model.safetensors")
    )
    pixels = torch.rand(1, 3, 64, 64) * 255
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = classifier.forward_intermediates(
        (pixels / 255 - mean) / std, intermediates_only=True
    )

    torch.testing.assert_close(
        TimmBackbone(name, pretrained=True).eval()(pixels), expected[2:], atol=1e-4, rtol=1e-4
    )
    assert TimmBackbone("mobilevit_xxs", pretrained=False).std.tolist() == [255] * 3


def test_freeze_stem_freezes_layers_finer_than_stride_8():
    backbone = TimmBackbone("resnet18", pretrained=False)
    backbone.freeze_stem()
    trainable = {name.split(".")[1] for name, p in backbone.named_parameters() if p.requires_grad}
    assert trainable == {"layer2", "layer3", "layer4"}
    assert (backbone.body.layer1[0].bn1.training, backbone.body.layer2.training) == (False, True)


def test_imagenet_weights_name_includes_default_tag():
    assert PatrolNetSpec(backbone="resnet18").imagenet_weights == "resnet18.a1_in1k"
    assert PatrolNetSpec(backbone="resnet18.tv_in1k").imagenet_weights == "resnet18.tv_in1k"
    assert PatrolNetSpec(backbone="resnet50t").imagenet_weights is None


def test_failed_download_is_announced_and_gives_offline_instructions(monkeypatch, caplog):
    def fail_download(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", fail_download)
    caplog.set_level("INFO", "linepatrol")
    with pytest.raises(RefusedError, match=r"timm/resnet18\.a1_in1k.*HF_HUB_CACHE"):
        TimmBackbone("resnet18", pretrained=True)
    assert "Downloading the weights timm/resnet18.a1_in1k" in caplog.text
