"""The detector architectures against their published sizes and structures."""

import math

import pytest
import torch
from timm.layers.cbam import CbamModule
from timm.layers.coord_attn import CoordAttn
from timm.layers.squeeze_excite import SEModule
from torch import nn

from linepatrol.experiments.presets import RECIPES
from linepatrol.modeling import layers
from linepatrol.modeling.detectors.base import remap_network_classes
from linepatrol.modeling.detectors.efficientdet import EfficientDetSpec
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.losses import compute_detection_losses
from support.network_probes import compute_receptive_field, find_layers


def build_meta_network(name, class_count=80, **options):
    with torch.device("meta"):
        return (
            RECIPES[name].apply_overrides(network=options).network.build_network(class_count).eval()
        )


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return PatrolNetSpec().build_network(class_count=2).eval()


@pytest.mark.parametrize(
    ("name", "millions"),
    {
        "yolov5n": 1.9,
        "yolov5s": 7.2,
        "yolov5m": 21.2,
        "yolov5l": 46.5,
        "yolov5x": 86.7,
        "yolov4-tiny": 6.1,
        "yolov3-tiny": 8.9,
        "yolov3": 61.9,
        "yolov4": 64.4,
        **{f"efficientdet-d{d}": m for d, m in enumerate([3.9, 6.6, 8.1, 12, 21, 34, 52, 52])},
    }.items(),
)
def test_baseline_parameter_count_matches_paper(name, millions):
    parameter_count = sum(parameter.numel() for parameter in build_meta_network(name).parameters())
    assert parameter_count == pytest.approx(millions * 1e6, rel=0.03)


@pytest.mark.parametrize(
    ("name", "options", "side", "boxes"),
    [
        ("yolov5s", {}, 640, 25200),
        ("yolov5s-se-cbam", {}, 640, 25200),
        ("yolov5s-cbam-mish", {}, 640, 25200),
        ("yolov4-tiny", {}, 416, 3 * (13**2 + 26**2)),
        ("yolov4-tiny-aspp", {}, 416, 3 * (13**2 + 26**2 + 52**2)),
        ("yolov3-tiny", {}, 416, 2535),
        ("ae-tiny-yolov3", {}, 608, 3 * (19**2 + 38**2 + 76**2)),
        ("yolov3", {}, 416, 10647),
        ("yolov4", {}, 608, 22743),
        ("efficientdet", {}, 512, 49104),
        ("efficientdet-ca", {}, 160, 9 * (20**2 + 10**2 + 5**2 + 3**2 + 2**2)),
        ("efficientdet-ca", {"stem_stride": 4}, 512, 49104 // 4),
    ],
)
def test_network_predicts_one_box_per_anchor(name, options, side, boxes):
    predictions = build_meta_network(name, 3, **options)(
        torch.empty(2, 3, side, side, device="meta")
    )
    assert (predictions.xyxy.shape, predictions.scores.shape) == ((2, boxes, 4), (2, boxes, 3))
    assert (predictions.cell_xy.shape, predictions.anchors.shape) == ((boxes, 2), (boxes, 3))


def test_paper_modules_are_at_published_positions():
    you_network, pei_network = (
        build_meta_network("yolov5s-se-cbam"),
        build_meta_network("yolov5s-cbam-mish"),
    )
    assert [se.fc1.in_channels for se in find_layers(you_network, SEModule)] == [64]
    assert [c.channel.fc1.in_channels for c in find_layers(you_network, CbamModule)] == [128, 256]
    assert [c.channel.fc1.in_channels for c in find_layers(pei_network, CbamModule)] == [
        64,
        128,
        256,
        512,
    ]
    assert (
        len(find_layers(pei_network, nn.Hardswish)),
        len(find_layers(pei_network, layers.SPPF)),
    ) == (4, 1)
    assert (
        len(find_layers(pei_network.backbone, nn.Mish)),
        len(find_layers(pei_network.neck, nn.Mish)),
    ) == (
        0,
        4 * 5,
    )

    wu_network, lin_network = (
        build_meta_network("yolov4-tiny-aspp"),
        build_meta_network("ae-tiny-yolov3"),
    )
    assert (len(find_layers(wu_network, layers.ASPP)), find_layers(wu_network, nn.LeakyReLU)) == (
        2,
        [],
    )
    assert (lin_network.backbone.out_channels, len(find_layers(lin_network.neck, SEModule))) == (
        [40, 112, 320],
        3,
    )

    song_network, tiny_darknet = (
        build_meta_network("efficientdet-ca"),
        build_meta_network("yolov3-tiny").backbone,
    )
    assert (song_network.backbone.out_channels, len(find_layers(song_network, CoordAttn))) == (
        [40, 112, 320],
        16,
    )
    assert (
        len(find_layers(tiny_darknet, nn.Conv2d)),
        len(find_layers(tiny_darknet, nn.MaxPool2d)),
    ) == (7, 6)


def test_mish_matches_formula():
    mish = find_layers(build_meta_network("yolov4-tiny-aspp"), nn.Mish)[0]
    assert mish(torch.tensor(-1.0)) == pytest.approx(-math.tanh(math.log(1 + math.exp(-1))))


@pytest.mark.parametrize("attention", [None, "se", "cbam", "conv_cbam"])
def test_yolov5_attention_makes_receptive_field_global(attention):
    torch.manual_seed(0)
    options = {"size": "n"} | ({attention: True} if attention else {})
    backbone = (
        RECIPES["yolov5s"].apply_overrides(network=options).network.build_network(1).backbone.eval()
    )
    receptive_field = compute_receptive_field(lambda x: backbone(x)[0], (1, 3, 32, 256))
    assert receptive_field[0, 0]
    assert receptive_field[:, 192:].any() == bool(attention)


@pytest.mark.parametrize("name", ["yolov5n", "efficientdet-ca"])
def test_class_remapping_keeps_weights_of_every_anchor(name):
    network, pixels = RECIPES[name].network.build_network(2).eval(), torch.rand(1, 3, 64, 64) * 255
    remapped = remap_network_classes(network, ["a", "b"], ["c", "d", "b"]).eval()
    torch.testing.assert_close(remapped(pixels).scores[..., 2], network(pixels).scores[..., 1])


def test_class_remapping_keeps_weights_by_name(network):
    pixels = torch.rand(1, 3, 64, 64) * 255
    remapped = remap_network_classes(network, ["a", "b"], ["b", "c", "d"]).eval()
    before, after = network(pixels), remapped(pixels)
    assert after.logits.shape[-1] == 3
    torch.testing.assert_close(after.logits[..., 0], before.logits[..., 1])
    torch.testing.assert_close(after.xyxy, before.xyxy)


@pytest.mark.parametrize(
    ("options", "millions"),
    [({}, 3.7), ({"sandglass_reduction": 2}, 0.55)],
    ids=["paper", "stored"],
)
def test_sandglass_d0_has_the_baseline_size_and_older_weights_keep_theirs(options, millions):
    with torch.device("meta"):
        network = EfficientDetSpec(sandglass=True, cross_level=True, **options).build_network(8)
    parameter_count = sum(parameter.numel() for parameter in network.parameters())
    assert parameter_count == pytest.approx(millions * 1e6, rel=0.05)


def test_efficientdet_starts_with_a_class_loss_of_about_one():
    torch.manual_seed(0)
    recipe = RECIPES["efficientdet"]
    labels = torch.tensor([[8.0, 8, 48, 48]]), torch.tensor([0]), torch.ones(5, 5, 8).bool(), []
    pixels = 255 * torch.rand(2, 3, 160, 160)
    with torch.no_grad():
        predictions = recipe.network.build_network(8)(pixels)
    batch = [TrainingSample(image, *labels) for image in pixels]
    assert 0.8 < compute_detection_losses(predictions, batch, torch.ones(8), recipe)["classes"] < 2
