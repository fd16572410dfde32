"""What data sets and compressed buffers on an NVIDIA GPU give: see docs/guides/gpu.md."""

from headrace import _core
from headrace._core import DeviceArray, DeviceMasked, DeviceRagged

__all__ = ["DeviceArray", "DeviceMasked", "DeviceRagged", "is_available"]


def is_available() -> bool:
    """Whether a GPU can be used. Unlike importing headrace, this loads the driver."""
    return _core.has_gpu()
