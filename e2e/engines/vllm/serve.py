"""Runs the `vllm` command on a platform that has no device.

vLLM's package on PyPI holds only CUDA kernels, and its CPU platform needs a build of its own. The
scripted executor needs neither.
"""

import vllm.platforms
from vllm.platforms.interface import Platform, PlatformEnum


class DevicelessPlatform(Platform):
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"


# This stands outside the guard below, so that the engine's process runs it too.
vllm.platforms.current_platform = DevicelessPlatform()

if __name__ == "__main__":
    from vllm.entrypoints.cli.main import main

    main()
