"""A test's node pack: a denoiser whose answer is known, in place of weights that cannot be had."""

import torch


class StandInDenoiser:
    RETURN_TYPES, FUNCTION = ("MODEL",), "patch"

    @classmethod
    def INPUT_TYPES(cls):
        return {
            "required": {"model": ("MODEL",), "vae": ("VAE",), "window": ("VIDEOANYDOOR_WINDOW",), "frames": ("IMAGE",)}
        }

    def patch(self, model, vae, window, frames):
        """The U-Net still runs, and its answer is replaced by the window of `frames`."""
        crop = window.crop
        pictures = [crop.shrink(index, frame.numpy()[crop.area(index).slices]) for index, frame in enumerate(frames)]
        pictures = torch.stack([torch.from_numpy(picture.clip(0, 1)) for picture in pictures])
        answer = model.get_model_object("latent_format").process_in(vae.encode(pictures))
        model = model.clone()
        model.set_model_sampler_post_cfg_function(lambda step: answer.to(step["denoised"]))
        return (model,)


NODE_CLASS_MAPPINGS = {"StandInDenoiser": StandInDenoiser}
