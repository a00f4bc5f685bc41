"""The device that local models run on, and the limits on remote calls."""

import dagster as dg
from pydantic import Field

from qa_pipeline.readers.runtime import Runtime


class Device(dg.ConfigurableResource["Device"]):
    """Where local models run, and how many runs on one machine may use it at once."""

    kind: str | None = Field(
        default=None,
        description="cuda, mps or cpu. By default QA_PIPELINE_DEVICE, or the best that there is.",
    )
    slots: int | None = Field(
        default=None, description="By default QA_PIPELINE_INFERENCE_SLOTS, or 1."
    )


class RemoteCalls(dg.ConfigurableResource["RemoteCalls"]):
    """Limits on one run's calls to each endpoint, a judge's included."""

    concurrency: int | None = Field(
        default=None,
        description="The most calls at once. It can only lower a release's own `concurrency`.",
    )
    requests_per_minute: float | None = Field(default=None, description="By default, no limit.")


def runtime_of(device: Device, remote_calls: RemoteCalls) -> Runtime:
    return Runtime(
        device=device.kind,
        slots=device.slots,
        concurrency=remote_calls.concurrency,
        requests_per_minute=remote_calls.requests_per_minute,
    )
