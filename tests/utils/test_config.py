import pytest
from pydantic import field_validator

from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError


class RetryConfig(StrictModel):
    count: int = 0

    @field_validator("count")
    @classmethod
    def validate_count(cls, count):
        if count < 0:
            raise ValueError(f"The count is {count}. Pass 0 or more.")
        return count


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("count = -1", "count: The count is -1. Pass 0 or more."),
        ("cuont = 1", "cuont: unknown key. Correct it."),
    ],
)
def test_invalid_setting_ends_with_one_fix(tmp_path, line, expected):
    path = tmp_path / "retry.toml"
    path.write_text(line)
    with pytest.raises(RefusedError) as error:
        RetryConfig.from_toml(path)
    assert str(error.value) == f"Invalid setting in '{path}': {expected}"
