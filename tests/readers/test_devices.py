import subprocess
import sys
from types import SimpleNamespace

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.local import devices
from qa_pipeline.readers.local.devices import DEVICE_VARIABLE, Device, pick_device
from qa_pipeline.release.spec import ReleaseSpec

EXTRACTIVE = ReleaseSpec(reader="extractive", model="m")
GENERATIVE = ReleaseSpec(reader="generative", model="m", prompt={"user": "{passage}{question}"})


@pytest.fixture
def machine(monkeypatch):
    """Stands in for torch on a machine with the given accelerators."""

    def install(*, cuda=None, mps=False):
        torch = SimpleNamespace(
            cuda=SimpleNamespace(
                is_available=lambda: cuda is not None,
                get_device_capability=lambda: (cuda, 0),
                get_device_name=lambda: "Card 9",
            ),
            backends=SimpleNamespace(mps=SimpleNamespace(is_available=lambda: mps)),
        )
        monkeypatch.setitem(sys.modules, "torch", torch)
        monkeypatch.setattr(devices, "find_spec", lambda name: True)
        monkeypatch.setattr(devices, "_may_have_accelerator", lambda: True)
        monkeypatch.delenv(DEVICE_VARIABLE, raising=False)

    return install


@pytest.mark.parametrize(
    ("spec", "capability", "dtype"),
    [
        (EXTRACTIVE, 7, "float16"),
        (GENERATIVE, 8, "bfloat16"),
        (GENERATIVE, 7, "float32"),
        (EXTRACTIVE.model_copy(update={"dtype": "float32"}), 8, "float32"),
    ],
)
def test_cuda_gets_a_precision_that_suits_the_model_and_card(machine, spec, capability, dtype):
    machine(cuda=capability)
    assert pick_device(spec) == Device(kind="cuda", name="cuda: Card 9", dtype=dtype)


@pytest.mark.parametrize(("mps", "kind"), [(True, "mps"), (False, "cpu")])
def test_without_cuda_it_is_mps_or_the_cpu_in_float32(machine, mps, kind):
    machine(mps=mps)
    device = pick_device(GENERATIVE)
    assert (device.kind, device.dtype) == (kind, "float32")


def test_int8_runs_on_the_cpu_whatever_else_there_is(machine):
    machine(cuda=8)
    device = pick_device(EXTRACTIVE.model_copy(update={"backend": "onnx-int8"}))
    assert (device.kind, device.dtype) == ("cpu", "int8")


def test_the_variable_overrides_the_choice(machine, monkeypatch):
    machine(cuda=8)
    monkeypatch.setenv(DEVICE_VARIABLE, "CPU")
    assert pick_device(EXTRACTIVE).kind == "cpu"


@pytest.mark.parametrize(("value", "message"), [("cuda", "no such device"), ("cud", '"cuda"\\?')])
def test_a_device_that_is_absent_or_mistyped_is_refused(machine, monkeypatch, value, message):
    machine()
    monkeypatch.setenv(DEVICE_VARIABLE, value)
    with pytest.raises(QAPipelineError, match=message):
        pick_device(EXTRACTIVE)


def test_a_cpu_is_named_with_its_cores_as_latency_depends_on_them(machine, monkeypatch):
    machine()
    monkeypatch.setattr(devices, "usable_cores", lambda: 12)
    assert pick_device(EXTRACTIVE).name.endswith(", 12 cores")


def test_torch_is_not_imported_on_a_machine_without_a_gpu_driver():
    program = """
import os, platform, sys
from qa_pipeline.readers.local import devices
from qa_pipeline.release.spec import ReleaseSpec
os.environ.pop(devices.DEVICE_VARIABLE, None)
platform.system, devices._GPU_DRIVERS = lambda: "Linux", ()
print(devices.pick_device(ReleaseSpec(reader="extractive", model="m")).kind, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "cpu False\n"
