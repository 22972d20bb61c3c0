import json

import pytest
import torch
from support.host import boot, core, randomised, run
from support.scenes import box, disc, document, footage


@pytest.fixture(scope="session")
def stage():
    """(frames, objects) to the video, reference and motion inputs that several nodes take."""
    boot()

    def make(frames, *objects):
        objects = objects or [{"box": [box(0, 20, 30, 50, 50), box(-1, 80, 40, 56, 56)]}]
        reference = ()
        for seed in range(1 + max(item.get("reference", 0) for item in objects)):
            image = torch.from_numpy(disc(seed=seed + 1))[None]
            reference = run("PrepareReference", image=image, previous=reference)[0]
        motion = core("motion.document").parse_motion(json.dumps(document(*objects)))
        return {"video": torch.from_numpy(footage(frames)), "reference": reference, "motion": motion}

    return make


@pytest.fixture(scope="session")
def wan():
    boot()
    import comfy.ldm.wan.vae
    import comfy.model_patcher
    import comfy.sd
    import comfy.supported_models

    sizes = {"dim": 48, "ffn_dim": 64, "num_heads": 2, "num_layers": 2, "text_dim": 16, "in_dim": 16, "out_dim": 16}
    config = comfy.supported_models.WAN21_Vace(
        {"image_model": "wan2.1", "model_type": "vace", "vace_layers": 1, "vace_in_dim": 96, **sizes}
    )
    config.set_inference_dtype(torch.float32, None)
    model = config.get_model({})
    randomised(model.diffusion_model)
    shape = {
        "dim_mult": [1, 2, 4, 4],
        "num_res_blocks": 2,
        "attn_scales": [],
        "temperal_downsample": [False, True, True],
    }
    vae = comfy.sd.VAE(randomised(comfy.ldm.wan.vae.WanVAE(dim=4, z_dim=16, **shape)).state_dict())
    return comfy.model_patcher.ModelPatcher(model, torch.device("cpu"), torch.device("cpu")), vae
