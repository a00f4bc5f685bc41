"""How a machine runs readers, whichever release they serve."""

from dataclasses import dataclass

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.release.spec import Release


@dataclass(frozen=True)
class Runtime:
    """`None` leaves a setting to its environment variable, or to the release."""

    # Where local models run, and how many runs may use that device at once.
    device: str | None = None
    slots: int | None = None
    # Caps on one reader's calls. Local models answer in batches, and have none.
    concurrency: int | None = None
    requests_per_minute: float | None = None

    def __post_init__(self) -> None:
        for name in ("slots", "concurrency", "requests_per_minute"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise QAPipelineError(f"{name} is {value}; set it above 0, or leave it out")

    def capped(self, release: Release) -> Release:
        """The same version, with no more calls at once than this machine allows."""
        if self.concurrency is None or self.concurrency >= release.spec.concurrency:
            return release
        spec = release.spec.model_copy(update={"concurrency": self.concurrency})
        return release.model_copy(update={"spec": spec})


DEFAULT_RUNTIME = Runtime()
