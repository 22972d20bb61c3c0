"""Noise schedules under the host's ModelPatcherDynamic, the default on NVIDIA. Only its allocator is stood in for."""

from itertools import permutations
from unittest.mock import MagicMock

import pytest
import torch
from support.host import boot, core, host_model, narrow_layout, pack

SIGMA_MAX = {"plain": 14.61, "motion": 25.15, "twice": 65.93}


@pytest.fixture
def models(monkeypatch):
    boot()
    import comfy.model_patcher

    layout, architecture = narrow_layout("sd15"), core("networks.architecture")
    model = host_model(core("networks.unet").build_unet(layout, 4), layout).model
    monkeypatch.setattr(comfy.model_patcher, "comfy_aimdo", MagicMock())
    dynamic, cpu = comfy.model_patcher.ModelPatcherDynamic, torch.device("cpu")
    # On a CPU it would give way to the ordinary patcher.
    monkeypatch.setattr(comfy.model_management, "is_device_cpu", lambda _: False)
    monkeypatch.setattr(dynamic, "__del__", lambda _: None)
    plain = dynamic(model, cpu, cpu)
    motion = plain.clone()
    pack("nodes.host.motion").set_schedule(motion, architecture.SD15.schedule)
    twice = motion.clone()
    pack("nodes.host.motion").set_schedule(twice, architecture.SDXL.schedule)
    assert motion.is_dynamic()
    return {"plain": plain, "motion": motion, "twice": twice}


@pytest.mark.parametrize("order", [*permutations(["plain", "motion"]), ("twice", "motion", "plain")], ids="-".join)
def test_each_model_keeps_its_own_schedule(models, order):
    for name in order * 2:
        model = models[name]
        model.partially_load(model.load_device)
        for sampling in (model.model.model_sampling, model.get_model_object("model_sampling")):
            assert float(sampling.sigma_max) == pytest.approx(SIGMA_MAX[name], abs=0.01)
            assert sampling.timestep(sampling.sigmas[[0, 500, 999]]).tolist() == [0, 500, 999]
    for name, model in models.items():
        assert float(model.get_model_object("model_sampling").sigma_max) == pytest.approx(SIGMA_MAX[name], abs=0.01)
