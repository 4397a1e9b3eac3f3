"""The keys of a study file."""

from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from sim_core.description.errors import Place
from sim_core.description.schema.fields import Section, Text, WrongKeyError, count, one_of, shorthand, whole
from sim_core.description.schema.validation import explain

from .scenario_schema import listed

MOST_RUNS = 1_000_000
MOST_COLUMNS = 50  # of parameters, and of outputs
MOST_CELLS = 20_000_000
MOST_VALUES = 10_000

Method = Literal["grid", "monte_carlo", "sobol"]
Keys = TypeVar("Keys", bound=BaseModel)


class ParameterKeys(Section):
    """Those beside the keys of a distribution."""

    keys: Annotated[tuple[Text, ...], shorthand(Any, listed), count(1, 100)] | None = None
    values: Annotated[tuple[Any, ...], count(1, MOST_VALUES)] | None = None
    steps: Annotated[int, Field(ge=2, le=MOST_VALUES), BeforeValidator(whole)] | None = None


class StudyKeys(Section):
    title: Text | None = None
    world: Text
    changes: dict[str, Any] = Field(default_factory=dict)
    method: Annotated[Method, one_of(*get_args(Method))]
    samples: Annotated[int, Field(ge=1, le=MOST_RUNS), BeforeValidator(whole)] | None = None
    second_order: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(whole)] = 0
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    parameters: Annotated[dict[Text, Any], count(1, MOST_COLUMNS)]
    scenario: dict[str, Any]  # checked for each run, once the parameters are in it
    outputs: Annotated[tuple[Text, ...], shorthand(Any, listed), count(1, MOST_COLUMNS)]

    @model_validator(mode="after")
    def possible(self) -> "StudyKeys":
        if self.second_order and self.method != "sobol":
            raise WrongKeyError("second_order", f"is for the method sobol, not {self.method}")
        if self.method == "sobol" and self.samples and (self.samples < 4 or self.samples.bit_count() != 1):
            nearest = max(2 ** self.samples.bit_length(), 4)
            raise WrongKeyError("samples", f"must be a power of two from 4 up, such as {nearest}; found {self.samples}")
        return self


def read_keys(kind: type[Keys], given: Any, place: Place) -> Keys:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise explain(error.errors()[0], place) from None
