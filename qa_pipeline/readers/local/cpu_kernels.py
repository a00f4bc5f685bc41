"""Faster kernels for the same float32 arithmetic on x86 processors."""

import platform

import torch
from transformers.activations import NewGELUActivation

from qa_pipeline.readers.local.devices import Device


class _PackedLinear(torch.nn.Module):
    """A linear layer in oneDNN, with its weights laid out once for the processor's vector units.

    torch's default, MKL, packs them anew on every call, and runs at half the rate on AMD.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return outputs


# Others may compute with a layer's weights directly, which packed weights do not allow.
_CHECKED_ARCHITECTURES = frozenset(
    {"bert", "deberta-v2", "distilbert", "electra", "roberta", "xlm-roberta"}
    | {"bart", "llama", "mistral", "qwen2", "qwen3", "t5"}
)


def speed_up(model: torch.nn.Module, device: Device, *, architecture: str) -> None:
    """Swap the kernels in place, where the device, the model and this build of torch allow it."""
    if (
        (device.kind, device.dtype) != ("cpu", "float32")
        or architecture not in _CHECKED_ARCHITECTURES
        or platform.machine().lower() not in ("x86_64", "amd64")
        or not _packing_works()
    ):
        return
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is torch.nn.Linear:
                setattr(parent, name, _PackedLinear(child))
            elif isinstance(child, NewGELUActivation):
                # The same formula in one pass over memory instead of eight.
                setattr(parent, name, torch.nn.GELU(approximate="tanh"))


@torch.inference_mode()
def _packing_works() -> bool:
    # The two operators belong to torch's compiler, and may change between its releases.
    linear, inputs = torch.nn.Linear(8, 8), torch.ones(2, 3, 8)
    try:
        return torch.allclose(_PackedLinear(linear)(inputs), linear(inputs), atol=1e-5)
    except (AttributeError, RuntimeError):
        return False
