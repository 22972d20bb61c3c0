import os

# Each of pytest-xdist's workers has one core, and so has every program that it starts.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import pytest
from support.comfy import running_server

pytest_plugins = ["support.skips"]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("comfyui")) as running:
        yield running
