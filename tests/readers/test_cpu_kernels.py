import platform

import pytest
import torch

from qa_pipeline.readers.local import cpu_kernels
from qa_pipeline.readers.local.devices import Device
from tests.support.tiny_models import CPU, random_model


def linear_layers(model):
    return sum(type(module) is torch.nn.Linear for module in model.modules())


@pytest.mark.parametrize("architecture", sorted(cpu_kernels._CHECKED_ARCHITECTURES))
def test_the_faster_kernels_compute_the_same(architecture):
    model = random_model(architecture, "")
    ids = torch.arange(8, 28).reshape(2, 10)
    inputs = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}
    with torch.inference_mode():
        wanted = model(ids, **inputs).last_hidden_state
        cpu_kernels.speed_up(model, CPU, architecture=architecture)
        torch.testing.assert_close(model(ids, **inputs)[0], wanted, atol=1e-3, rtol=0)
    assert (linear_layers(model) == 0) == (platform.machine().lower() in ("x86_64", "amd64"))


@pytest.mark.parametrize(
    ("device", "architecture"),
    [(CPU, "mamba"), (Device(kind="cpu", name="cpu", dtype="bfloat16"), "bert")],
)
def test_another_architecture_or_precision_is_left_alone(device, architecture):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    cpu_kernels.speed_up(model, device, architecture=architecture)
    assert linear_layers(model) == 1


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs x86")
def test_torch_still_has_the_private_operators():
    """Without them `speed_up` does nothing, in silence, and local models run at half the speed."""
    linear, inputs = torch.nn.Linear(8, 8), torch.ones(2, 3, 8)
    with torch.inference_mode():
        torch.testing.assert_close(cpu_kernels._PackedLinear(linear)(inputs), linear(inputs))


def test_a_torch_without_the_operators_is_left_alone(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    cpu_kernels.speed_up(model, CPU, architecture="bert")
    assert linear_layers(model) == 1
