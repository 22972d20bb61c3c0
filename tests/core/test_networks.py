import json
import os

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.host import randomised
from support.scenes import relative_error

from videoanydoor_core.errors import InputError
from videoanydoor_core.networks import architecture
from videoanydoor_core.networks.autoencoder import LightAutoencoder
from videoanydoor_core.networks.bundled import COMPACT_PATH
from videoanydoor_core.networks.checkpoint import Checkpoint, read_weights, save_checkpoint
from videoanydoor_core.networks.devices import quickest_kernels
from videoanydoor_core.networks.dinov2 import DinoSize, Dinov2, load_dinov2
from videoanydoor_core.networks.pretrained import model_folder
from videoanydoor_core.networks.warper import PixelWarper
from videoanydoor_core.networks.weights import load_motion, load_warper

COMPACT = architecture.COMPACT


def transformers_tokens(folder, pictures):
    from transformers import Dinov2Model

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return Dinov2Model.from_pretrained(folder)((pictures - mean) / deviation).last_hidden_state


@torch.no_grad()
def test_dinov2_matches_transformers():
    pictures = torch.rand(1, 3, 112, 84, generator=torch.Generator().manual_seed(0))
    assert (
        relative_error(
            load_dinov2("dinov2-small")(pictures), transformers_tokens(model_folder("dinov2-small"), pictures)
        )
        < 1e-4
    )


@torch.no_grad()
def test_a_gated_dinov2_is_read_from_a_models_folder(tmp_path):
    size, folder = DinoSize(48, 2, 2, use_swiglu_ffn=True, image_size=56), tmp_path / "dinov2-giant"
    folder.mkdir()
    save_file(randomised(Dinov2(size)).state_dict(), folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({**vars(size), "model_type": "dinov2"}))
    pictures = torch.rand(2, 3, 28, 28)
    assert (
        relative_error(load_dinov2("dinov2-giant", [tmp_path])(pictures), transformers_tokens(folder, pictures)) < 1e-4
    )


@pytest.mark.parametrize(("name", "skips"), [("COMPACT", 6), ("SD15", 12), ("SDXL", 9)])
def test_the_warper_builds_at_every_size_and_fits_its_unet(name, skips):
    layout = getattr(architecture, name)
    side, latent = layout.window_size, layout.window_size // layout.downscale
    with torch.device("meta"):
        warper = PixelWarper(layout.warper, layout.unet).half()
        hint = warper.hint(*(torch.empty(count, depth, side, side).half() for count, depth in ((1, 3), (2, 3), (2, 4))))
        noisy, tokens = torch.empty(2, 4, latent, latent).half(), torch.empty(2, 5, layout.unet.context_width).half()
        residuals = warper(noisy, torch.zeros(2), tokens, hint)
    assert len(residuals) == skips + 1 and residuals[0].shape == (2, layout.unet.channels[0], latent, latent)
    assert {residual.dtype for residual in residuals} == {torch.float16}


@pytest.mark.parametrize("literal_warp", [True, False])
def test_each_of_the_warpers_inputs_reaches_its_hint(literal_warp):
    warper = randomised(PixelWarper(COMPACT.warper.model_copy(update={"literal_warp": literal_warp}), COMPACT.unet))
    inputs = [torch.rand(1, channels, 32, 32) for channels in (3, 3, 4)]
    changed = [
        not torch.equal(warper.hint(*inputs), warper.hint(*inputs[:index], inputs[index] / 2, *inputs[index + 1 :]))
        for index in range(3)
    ]
    assert changed == [True, True, literal_warp]


def test_the_light_codec_keeps_every_cells_colour():
    latents = LightAutoencoder().encode(torch.rand(2, 3, 32, 48))
    assert torch.allclose(
        LightAutoencoder().encode(LightAutoencoder().decode(latents))[:, :3], latents[:, :3], atol=1e-5
    )


def test_the_shipped_checkpoint_is_small_and_whole():
    assert COMPACT_PATH.stat().st_size <= 24_000_000
    assert Checkpoint.open(COMPACT_PATH).parts == {"unet", "motion", "identity", "warper", "light"}


def test_wrong_damaged_and_newer_checkpoints_are_refused_by_name(tmp_path):
    path, tensors = tmp_path / "mine.safetensors", {"a": torch.zeros(1)}
    for write, message in [
        (lambda: save_file(tensors, path), "mine.safetensors is not a VideoAnydoor checkpoint"),
        (lambda: path.write_bytes(COMPACT_PATH.read_bytes()[:500_000]), "Cannot read mine.safetensors"),
        (lambda: save_file(tensors, path, {"videoanydoor": '{"version": 3}'}), "mine.safetensors is version 3"),
        (lambda: save_file(tensors, path, {"videoanydoor": '{"version": 1, "architecture": {}}'}), "damaged header"),
    ]:
        write()
        with pytest.raises(InputError, match=message):
            Checkpoint.open(path)


def test_nothing_loads_half_way(tmp_path):
    weights = {name[7:]: tensor for name, tensor in load_file(COMPACT_PATH).items() if name.startswith("warper.")}
    for changed, message in [
        ({name: tensor for name, tensor in weights.items() if name != "zero_conv.bias"}, "zero_conv.bias is missing"),
        ({**weights, "extra": torch.zeros(1)}, "extra has no place"),
        ({**weights, "zero_conv.bias": torch.zeros(5)}, r"zero_conv.bias is \[5\]"),
    ]:
        save_checkpoint(tmp_path / "part.safetensors", Checkpoint.open(COMPACT_PATH).architecture, {"warper": changed})
        with pytest.raises(InputError, match=message):
            load_warper(Checkpoint.open(tmp_path / "part.safetensors"))
    with pytest.raises(InputError, match="holds no motion layers; it holds: pixel warper"):
        load_motion(Checkpoint.open(tmp_path / "part.safetensors"))


def test_a_pickled_file_gives_weights_and_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"image_proj": {"latents": torch.ones(2)}, "epoch": 3}, tmp_path / "plain.bin")
    assert list(read_weights(tmp_path / "plain.bin")) == ["image_proj.latents"]
    torch.save({"weight": MakesAFolder()}, tmp_path / "odd.ckpt")
    with pytest.raises(InputError, match=r"odd\.ckpt"):
        read_weights(tmp_path / "odd.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("bias", [True, False])
def test_the_quickest_kernels_give_a_linear_layers_answer(bias):
    layer, tokens = torch.nn.Linear(24, 40, bias), torch.randn(24, 3, 101).movedim(0, -1)
    with quickest_kernels(torch.device("cpu")):
        quick = layer(tokens)
    assert quick.shape == (3, 101, 40) and torch.allclose(quick, layer(tokens), atol=1e-5)
