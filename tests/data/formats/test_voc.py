import pytest

from linepatrol.data.loader import open_dataset
from support.label_writers import (
    NEST_LABELS,
    read_labels_by_stem,
    replace_in_file,
    write_text_file,
    write_voc,
)


def test_decimal_coordinates_zero_size_and_part_elements(tmp_path):
    write_voc(tmp_path, NEST_LABELS)
    label_file = tmp_path / "Annotations/a.xml"
    part_box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox>"
    replace_in_file(label_file, "<object>", f"<object><part><name>egg</name>{part_box}</part>")
    replace_in_file(label_file, ">10<", ">\r\n 10.25 <")
    replace_in_file(label_file, ">200<", ">0<")
    [photo] = open_dataset(tmp_path).photos
    assert ([*photo.ground_truth], photo.size_wh) == (
        [("nest", 1, (10.25, 20, 60, 90))],
        (200, 100),
    )


@pytest.mark.parametrize(
    "shape",
    [
        "<robndbox><cx>35</cx><cy>55</cy><w>70</w><h>50</h><angle>1.570796</angle></robndbox>",
        "<bndbox><xmin>0</xmin><ymin>30</ymin><xmax>70</xmax><ymax>80</ymax></bndbox><attributes>"
        "<attribute><name>rotation</name><value>90.0</value></attribute></attributes>",
    ],
)
def test_rotated_box_becomes_its_bounding_box(tmp_path, shape):
    write_voc(tmp_path, NEST_LABELS)
    text = f"<annotation><object><name>nest</name>{shape}</object></annotation>"
    write_text_file(tmp_path / "Annotations/a.xml", text)
    assert read_labels_by_stem(tmp_path) == NEST_LABELS
