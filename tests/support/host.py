"""The real ComfyUI inside the test process, the pack as the host imports it, and tiny MODELs of its own classes."""

import atexit
import importlib
import importlib.util
import sys
from functools import cache

import torch

from .comfy import PACK, find_comfyui

PACK_NAME = "videoanydoor_pack"


@cache
def boot():
    sys.path.insert(0, str(find_comfyui()))
    from comfy.cli_args import args

    args.cpu, args.use_pytorch_cross_attention = not torch.cuda.is_available(), True
    # The host's packages with these plain names must win over any that an earlier import brought.
    importlib.import_module("utils.install_util")
    importlib.import_module("nodes")
    # Models that tests cache outlive the host's modules, and each would print a traceback on the way out.
    atexit.register(delattr, sys.modules["comfy.model_patcher"].ModelPatcher, "__del__")
    spec = importlib.util.spec_from_file_location(PACK_NAME, PACK / "__init__.py")
    sys.modules[PACK_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACK_NAME])


def pack(module):
    """A module of the pack, such as "nodes.host.adapter". Its classes are not those of plain `videoanydoor_core`."""
    boot()
    return importlib.import_module(f"{PACK_NAME}.{module}")


def core(module):
    return pack(f"videoanydoor_core.{module}")


def run(node, **inputs):
    """Call one of our nodes by its id without the prefix, with its widgets' defaults. One output comes bare."""
    stages = pack("nodes").STAGES
    found = next(
        each for stage in stages for each in stage.NODES if each.define_schema().node_id == f"VideoAnydoor{node}"
    )
    for widget in found.define_schema().inputs:
        options, default = getattr(widget, "options", None), getattr(widget, "default", None)
        if (default is not None or options) and not getattr(widget, "force_input", False):
            inputs.setdefault(widget.id, options[0] if default is None else default)
    with torch.inference_mode():
        outputs = found.execute(**inputs).result
    return outputs[0] if len(outputs) == 1 else outputs


def hints_of(window):
    return core("diffusion.hints").Hints(window)


def randomised(module, seed=0):
    """Every weight drawn anew, zero convolutions too, at a scale that keeps activations near 1."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in module.named_parameters():
            noise = torch.randn(parameter.shape, generator=generator)
            is_gain = parameter.ndim == 1 and name.endswith("weight")
            parameter.copy_(0.7 * noise / parameter[0].numel() ** 0.5 if parameter.ndim > 1 else is_gain + 0.05 * noise)
    return module.eval().requires_grad_(False)


def narrow_layout(family):
    """The family's blocks and attention sites, at a tenth of its width or less."""
    layout = core("networks.architecture").UNetLayout
    if family == "sd15":
        return layout(
            channels=(32, 64, 64, 64),
            blocks_per_level=2,
            transformer_depth=(1, 1, 1, 0),
            heads=(8,) * 4,
            context_width=48,
        )
    return layout(
        channels=(64, 64, 128),
        blocks_per_level=2,
        transformer_depth=(0, 2, 10),
        heads=(1, 1, 2),
        context_width=80,
        linear_projection=True,
        pooled_text_width=16,
    )


def host_model(unet, layout, dtype=torch.float32):
    """The host's SD1.5 or SDXL MODEL with the weights of the diffusers `unet`."""
    trained = pack("nodes.host.trained")
    import comfy.model_management
    import comfy.model_patcher
    import comfy.supported_models

    unet_config = trained.host_unet_config(layout, unet.config.in_channels)
    family = comfy.supported_models.SD15
    if layout.pooled_text_width:
        family = comfy.supported_models.SDXL
        unet_config |= {"adm_in_channels": layout.pooled_text_width + 1536, "num_classes": "sequential"}
    config = family(unet_config)
    config.unet_config |= unet_config
    config.set_inference_dtype(dtype, None)
    model = config.get_model({})
    model.diffusion_model.load_state_dict(trained.with_host_names(unet.state_dict(), config.unet_config))
    return comfy.model_patcher.ModelPatcher(model, comfy.model_management.get_torch_device(), torch.device("cpu"))


class BlockVae:
    """Stands in for a Stable Diffusion VAE where only its shapes matter: the means of 8x8 blocks."""

    latent_channels, latent_dim = 4, 2

    def spacial_compression_encode(self):
        return 8

    def encode(self, pixels):
        means = torch.nn.functional.avg_pool2d(pixels.movedim(-1, 1), 8) * 10 - 5
        return torch.cat([means, means.mean(1, keepdim=True)], 1)

    def decode(self, latents):
        return torch.nn.functional.interpolate(latents[:, :3] / 10 + 0.5, scale_factor=8).clamp(0, 1).movedim(1, -1)
