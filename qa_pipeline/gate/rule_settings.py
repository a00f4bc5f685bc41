"""The section `rules` of gate.yaml: a key for each measure of the table, and the other rules."""

import re
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, create_model, field_validator, model_validator

from qa_pipeline.core.limits import exceeds, share
from qa_pipeline.core.records import Frozen
from qa_pipeline.measures.base import Points, Thresholds
from qa_pipeline.measures.catalog import MEASURES
from qa_pipeline.measures.checks import CheckFloors
from qa_pipeline.measures.custom import CUSTOM, CheckSpec

if TYPE_CHECKING:
    from qa_pipeline.measures.groundedness import Groundedness
    from qa_pipeline.measures.judged import JudgedAccuracy

    class _Measures(Frozen):
        """Of the keys, those that say which models a gate asks."""

        groundedness: Groundedness.Settings = Groundedness.Settings()
        judged_accuracy: JudgedAccuracy.Settings = JudgedAccuracy.Settings()
        judged_support: Thresholds = Thresholds()

else:
    _Measures = create_model(
        "Measures",
        __base__=Frozen,
        **{
            name: (
                each.Settings,
                Field(default_factory=each.Settings, description=each.Settings.__doc__),
            )
            for name, each in MEASURES.items()
        },
    )


class SchemaRule(Frozen):
    floor: Points = 99.5
    """The lowest percentage."""


class CumulativeDropRule(Frozen):
    margin: Points = 5.0
    """The largest fall, in points."""


class ErrorsRule(Frozen):
    """The most requests, in percent, that may fail in transport, or by the release's own fault."""

    transport: Points = 1.0
    """The percentage lost in transport, above which the run is an outage."""
    release: Points = 50.0
    """The percentage that the candidate itself may fail."""

    def is_outage(self, lost: int, requests: int) -> bool:
        return exceeds(share(lost, requests), self.transport)


class Rules(_Measures):
    checks: CheckFloors = CheckFloors()
    """Floors for a release with `reply_format: answer_quote`."""
    schema_validity: SchemaRule = SchemaRule()
    """Replies that meet the output contract, after the retry."""
    errors: ErrorsRule = ErrorsRule()
    """Requests that fail."""
    cumulative_drop: CumulativeDropRule = CumulativeDropRule()
    """The fall from the best release promoted so far."""
    custom: dict[str, CheckSpec] = Field(default_factory=dict)
    """Your own checks, by name. With no `margin` or `floor`, every answer must pass."""
    off: tuple[str, ...] = ()
    """The rules that are written as `NAME: off`. It is filled in, so do not set it."""

    @model_validator(mode="before")
    @classmethod
    def _collect_off(cls, given: Any) -> Any:
        """YAML reads `off` as false."""
        if not isinstance(given, dict):
            return given
        off = [
            key for key in cls.model_fields if given.get(key) is False or given.get(key) == "off"
        ]
        rest = {key: value for key, value in given.items() if key not in off}
        return rest | {"off": off} if off else given

    @model_validator(mode="after")
    def _can_be_off(self) -> Self:
        if others := set(self.off) - {*MEASURES, "schema_validity", "cumulative_drop"}:
            raise ValueError(
                f'"{min(others)}" cannot be off; remove it, or change the keys under it'
            )
        return self

    @field_validator("custom")
    @classmethod
    def _plain_names(cls, checks: dict[str, CheckSpec]) -> dict[str, CheckSpec]:
        for name in checks:
            if not re.fullmatch(r"[\w.-]{1,80}", name):
                raise ValueError(f'rename "{name}", with letters, digits, dots, - and _ only')
            # The score table has such columns for each measure.
            if clash := {f"{name}_reason", f"{name}_status"} & checks.keys():
                raise ValueError(f'"{min(clash)}" cannot stand beside "{name}"; rename one')
        return checks

    @property
    def own_checks(self) -> dict[str, CheckSpec]:
        """`custom`, by each rule's full name."""
        return {CUSTOM + name: check for name, check in self.custom.items()}

    def of(self, measure: str) -> Thresholds:
        """The settings of a measure of the table."""
        given: Thresholds = getattr(self, measure)
        floor = getattr(self.checks, measure.removeprefix("check_"), None)
        shorthand = floor is not None and given.floor is None
        return given.model_copy(update={"floor": floor}) if shorthand else given
