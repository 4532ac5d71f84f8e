"""Named recipes: the default, the large, the five published methods and their baselines.

Where a paper leaves a setting unspecified, docs/methods.md gives the value that was chosen.
"""

from typing import Any

from linepatrol.modeling.detectors.efficientdet import EFFICIENTDET_SCALES
from linepatrol.modeling.detectors.patrolvit import PatrolVitSpec
from linepatrol.training.recipe import AugmentationConfig, Recipe, round_to_stride

CORRUPTED_FRACTION = 0.7  # Song et al. grow 1,468 photos to 4,867.

# Disables the default recipe's extras, and uses SGD like most of the base architectures.
_BASELINE = Recipe(
    suppression="nms",
    try_int8=False,
    freeze_stem=False,
    optimiser="sgd",
    learning_rate=0.01,
    backbone_rate_share=1,
    final_rate_share=0.01,
    weight_decay=5e-4,
    box_loss_weight=5,
    rare_class_power=0,
    repeat_rare_photos=False,
    mosaic_wh=None,
    finish_wh=None,
    finish_share=0,
    augmentation=AugmentationConfig(
        mosaic=0,
        dense_mosaic=0,
        paste=0,
        occlude=0,
        corrupt=0,
        aim=0,
        close_up=0,
        upside_down=0,
        quarter_turn=0,
        tilt=0,
        lighting=1,
    ),
)

_YOLOV5 = _BASELINE.apply_overrides(
    network={"architecture": "yolov5", "anchors": "k-means"},
    momentum=0.937,
    box_loss="giou",
    augmentation={"mosaic": 1, "zoom": (0.5, 1.5), "stretch": 0},
)
_YOLOV5_FOR_FITTINGS = _YOLOV5.apply_overrides(
    epochs=50, augmentation={"tilt": 0.2, "quarter_turn": 0.2, "occlude": 0.2}
)
_YOLOV5_FOR_BIRDS = _YOLOV5.apply_overrides(
    frozen={"epochs": 100, "batch_size": 8, "learning_rate": 0.01}, batch_size=4, momentum=0.934
)
_YOLOV4_TINY = _BASELINE.apply_overrides(
    network={"architecture": "yolov4-tiny"},
    input_size=416,
    frozen={"epochs": 100, "batch_size": 8, "learning_rate": 0.00261},
    learning_rate=0.00261,
)
_YOLOV3_TINY = _BASELINE.apply_overrides(
    network={"architecture": "yolov3-tiny"},
    input_size=608,
    frozen={"epochs": 50, "batch_size": 16, "learning_rate": 1e-3},
    optimiser="adam",
    learning_rate=1e-4,
    final_rate_share=1,
    weight_decay=0,
    box_loss="offsets",
    box_loss_weight=1,
)
_EFFICIENTDET = _BASELINE.apply_overrides(
    network={"architecture": "efficientdet"},
    pretrained=False,
    input_size=EFFICIENTDET_SCALES[0].input_size,
    epochs=300,
    learning_rate=0.08 * _BASELINE.batch_size / 64,  # The reference uses 0.08 for batches of 64.
    keep_best=True,
    weight_decay=4e-5,
    box_loss="offsets",
    box_loss_weight=1.25,
    focal=True,
    focal_gamma=1.5,
    augmentation={"corrupt": CORRUPTED_FRACTION, "lighting": 0, "stretch": 0},
)


def _build_ablation(
    baseline_name: str, baseline: Recipe, overrides_by_name: dict[str, dict[str, Any]]
) -> dict[str, Recipe]:
    """Return the recipes by name. Each applies its overrides to the previous recipe."""
    recipes = {baseline_name: baseline}
    for name, overrides in overrides_by_name.items():
        recipes[name] = baseline = baseline.apply_overrides(**overrides)
    return recipes


_PAPER_ABLATIONS = (
    _build_ablation(
        "yolov5s",
        _YOLOV5_FOR_FITTINGS,
        {
            "yolov5s-se": {"network": {"se": True}},
            "yolov5s-se-cbam-giou": {"network": {"cbam": True}},
            "yolov5s-se-cbam": {"box_loss": "alpha-iou"},
        },
    ),
    _build_ablation(
        "yolov4-tiny",
        _YOLOV4_TINY,
        {
            "yolov4-tiny-atrous": {"network": {"atrous": True}},
            "yolov4-tiny-3-heads": {"network": {"heads": 3}},
            "yolov4-tiny-mish": {"network": {"mish": True}},
            "yolov4-tiny-focal": {"focal": True},
            "yolov4-tiny-soft-nms": {"suppression": "soft-gaussian"},
            "yolov4-tiny-aspp": {"network": {"anchors": "k-means"}},
        },
    ),
    _build_ablation(
        "yolov3-tiny",
        _YOLOV3_TINY,
        {
            "yolov3-tiny-efficientnet": {"network": {"efficientnet": True}},
            "yolov3-tiny-3-heads": {"network": {"heads": 3}},
            "ae-tiny-yolov3": {"network": {"channel_attention": True}},
        },
    ),
    _build_ablation(
        "yolov5s-birds",
        _YOLOV5_FOR_BIRDS,
        {
            "yolov5s-mish": {"network": {"neck_mish": True}},
            "yolov5s-cbam-mish-spp": {"network": {"conv_cbam": True}},
            "yolov5s-cbam-mish": {"network": {"sppf": True}},
        },
    ),
    _build_ablation(
        "efficientdet",
        _EFFICIENTDET,
        {
            "efficientdet-cross-level": {"network": {"cross_level": True}},
            "efficientdet-ca": {"network": {"sandglass": True}},
        },
    ),
)

# Keyed by method name. Each ablation starts with the baseline and ends with the method.
ABLATIONS = {[*recipes][-1]: recipes for recipes in _PAPER_ABLATIONS}


def scale_efficientdet_recipe(recipe: Recipe, scale: int) -> Recipe:
    """Return `recipe` at scale D`scale`, with `input_size` scaled by the published ratio."""
    assert recipe.network.architecture == "efficientdet"
    size_ratio = (
        EFFICIENTDET_SCALES[scale].input_size / EFFICIENTDET_SCALES[recipe.network.scale].input_size
    )
    scaled = recipe.apply_overrides(network={"scale": scale})
    return scaled.scale_to_input_size(round_to_stride(recipe.input_size * size_ratio))


RECIPES: dict[str, Recipe] = {
    "default": Recipe(),
    "large": Recipe(
        network=PatrolVitSpec(),
        input_size=512,  # Attention makes the cost grow faster than the pixel count.
        try_int8=False,
        epochs=20,
        backbone_rate_share=1,  # The backbone's trainable layers are not pretrained.
        finish_wh=(512, 384),
    ),
    **{name: recipe for recipes in _PAPER_ABLATIONS for name, recipe in recipes.items()},
    **{
        f"yolov5{size}": _YOLOV5_FOR_FITTINGS.apply_overrides(network={"size": size})
        for size in "nmlx"
    },
    **{
        f"efficientdet-d{scale}": scale_efficientdet_recipe(_EFFICIENTDET, scale)
        for scale in range(len(EFFICIENTDET_SCALES))
    },
    "yolov3": _YOLOV5_FOR_BIRDS.apply_overrides(
        network={"architecture": "yolov3", "anchors": "k-means"},
        box_loss="offsets",
        box_loss_weight=1,
    ),
    "yolov4": _YOLOV5_FOR_BIRDS.apply_overrides(
        network={"architecture": "yolov4", "anchors": "k-means"}, box_loss="ciou"
    ),
}
