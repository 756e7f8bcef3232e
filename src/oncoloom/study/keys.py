"""The building blocks of the study file's sections."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

Item = TypeVar("Item")


class Keys(BaseModel):
    """A section of the study file. Unknown keys are errors."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )


def _beside_study_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


InputPath: TypeAlias = Annotated[Path, AfterValidator(_beside_study_file)]
OneOrMore: TypeAlias = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
