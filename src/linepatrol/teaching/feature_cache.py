"""A disk cache of encoder features. They cost far more than everything that is trained on them."""

import hashlib

import torch
from safetensors.torch import load, save

from linepatrol.media.image_io import ImageArray
from linepatrol.modeling.detectors.taught import FeatureExtractor, Features
from linepatrol.modeling.export_wrapper import to_network_input
from linepatrol.modeling.hub import EncoderReference
from linepatrol.utils.disk_cache import DiskCache

TEACHING_CACHE = DiskCache("teaching", max_bytes=2 * 2**30)


class FeatureCache:
    """Maps an image to its float16 features. The key is the pixels, so no entry is ever stale."""

    def __init__(self, extractor: FeatureExtractor, encoder: EncoderReference) -> None:
        self._extractor = extractor
        stem_state = {k: v.contiguous() for k, v in extractor.stem.state_dict().items()}
        self._weights_digest = hashlib.sha256(encoder.sha256.encode() + save(stem_state))

    def encode_image(self, image: ImageArray) -> Features:
        digest = self._weights_digest.copy()
        digest.update(repr(image.shape).encode() + image.tobytes())
        file_name = f"{digest.hexdigest()}.safetensors"
        if content := TEACHING_CACHE.read_file(file_name):
            tensors = load(content)
        else:
            with torch.no_grad():
                features = self._extractor(to_network_input(torch.tensor(image[None])))
            tensors = {  # Channels last, on which the convolutions are faster.
                name: tensor.permute(0, 2, 3, 1).half().contiguous()
                for name, tensor in features._asdict().items()
            }
            TEACHING_CACHE.write_file(file_name, save(tensors))
        return Features(**{name: tensor.permute(0, 3, 1, 2) for name, tensor in tensors.items()})


def to_float32(features: Features) -> Features:
    return Features(features.tokens.float(), features.detail.float())
