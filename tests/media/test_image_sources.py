import io

import numpy as np
import pytest

from linepatrol.media.image_sources import is_image_source, load_photo


@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 1), (4, 6, 4)])
def test_gray_and_rgba_arrays_become_rgb(shape):
    assert load_photo(np.zeros(shape, np.uint8)).pixels.shape == (4, 6, 3)


def test_file_object_is_not_a_batch_of_lines():
    assert is_image_source(io.BytesIO())
    with pytest.raises(TypeError, match="type BytesIO"):
        load_photo(io.BytesIO())
