"""The grades of a defect, and their names."""

from typing import Literal, get_args

Grade = Literal["general", "serious", "critical"]

GRADES: tuple[Grade, ...] = get_args(Grade)  # In ascending severity.
CHINESE_GRADE_NAMES = dict(zip(GRADES, ("一般", "严重", "危急"), strict=True))
