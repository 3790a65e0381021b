"""Ultralytics and torch, set up to stay on this machine. Import this before either of them."""

import ctypes
import logging
import os
import platform
import shutil
import subprocess
from pathlib import Path

from PIL import Image

from botsight import paths
from botsight.errors import BotsightError
from botsight.parallel import cores

os.environ |= {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": str((paths.SCRATCH / "ultralytics").absolute()),
    "ULTRALYTICS_SAFE_LOAD": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MPLBACKEND": "Agg",
}
os.environ.pop("ULTRALYTICS_API_KEY", None)
# Ultralytics would set this to 1.
os.environ.setdefault("OMP_NUM_THREADS", str(cores()))

if platform.libc_ver()[0] == "glibc":
    # By default glibc hands every large tensor back to the kernel, and pays for its page faults again at each step.
    for option in (M_TRIM_THRESHOLD := -1, M_MMAP_THRESHOLD := -3):
        ctypes.CDLL(None).mallopt(option, 1 << 30)

_pillow_open = Image.open

import torch  # noqa: E402
from torchvision.models.resnet import BasicBlock  # noqa: E402
from ultralytics.nn.tasks import load_checkpoint  # noqa: E402
from ultralytics.utils import callbacks  # noqa: E402

# Its replacement answers any file that it cannot open by trying to install a package.
Image.open = _pillow_open
# These are its analytics, its platform uploads and every experiment logger that happens to be installed.
callbacks.add_integration_callbacks = lambda _: None
# Safe loading only knows Ultralytics' own layers.
torch.serialization.add_safe_globals([BasicBlock])

log = logging.getLogger(__name__)


def load_model(path: Path) -> torch.nn.Module:
    try:
        model: torch.nn.Module = load_checkpoint(str(path))[0]
    except (TypeError, KeyError, RuntimeError, ModuleNotFoundError, AttributeError):
        raise BotsightError(f"{path} is damaged, or is no Ultralytics checkpoint.") from None
    return model


def channels_last(images: torch.Tensor) -> torch.Tensor:
    """The layout that is fast on a CPU. `Tensor.contiguous` leaves a one-channel batch in the slow one."""
    if images.device.type != "cpu":
        return images
    return torch.empty(images.shape, dtype=images.dtype, memory_format=torch.channels_last).copy_(images)


def _unused_gpu() -> str | None:
    if platform.system() == "Darwin" and platform.machine() == "arm64":
        return "An Apple GPU"
    if shutil.which("nvidia-smi"):
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
        return listing.partition("(")[0].strip() if listing.startswith("GPU") else None
    return None


def _works(device: str) -> bool:
    """A torch built for other GPUs reports CUDA as available, and fails at the first kernel."""
    try:
        return bool(torch.ones(1, device=device).add(1).item() == 2)
    except (RuntimeError, AssertionError, ImportError):
        return False


def choose_device(wanted: str = "auto") -> torch.device:
    if wanted != "auto":
        name = f"cuda:{wanted}" if wanted.isdecimal() else wanted.lower()
        if not _works(name):
            raise BotsightError(f"train.device is {wanted!r}, which this torch cannot use. Set it to auto or cpu.")
        return torch.device(name)
    for name, available in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
        if available() and _works(name):
            return torch.device(name)
    if gpu := _unused_gpu():
        log.warning(
            "Warning: %s is present, but torch %s cannot use it. See pytorch.org for a build that fits its driver.",
            *(gpu, torch.__version__),
        )
    return torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
