"""Which number format a device trains fastest in."""

from functools import cache
from pathlib import Path
from typing import Literal

import torch

Mixed = Literal["off", "bf16", "fp16"]


@cache
def has_bfloat16(device: torch.device) -> bool:
    """In hardware. PyTorch's own test also passes where it is emulated, at a tenth of float32's speed."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    cpu = Path("/proc/cpuinfo")
    return cpu.is_file() and "bf16" in cpu.read_text()


def fastest_on(device: torch.device) -> Mixed:
    if has_bfloat16(device):
        return "bf16"
    return "fp16" if device.type == "cuda" else "off"


def cpu_autocast() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu")))
