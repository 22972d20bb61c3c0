"""The nodes that move pixels, beside the packs that people use for the same work."""

from __future__ import annotations

import argparse
import json

import numpy as np
import torch
from harness import call, disc, host, measure, peer, report, shot_inputs


def run(options: argparse.Namespace) -> None:
    for frames, width, height, side in [(16, 640, 360, 120), (48, 1920, 1080, 360)]:
        name, shot = f"{frames} frames of {height}p", shot_inputs(frames, width, height, side)
        copy = measure(lambda shot=shot: shot["video"].clone(), 3)._replace(result=None)
        plain = host.run("Belonging", light=0, softness=0, grain=0, motion_blur=0, shadow=0)
        for label, staging in (("Warp Reference", None), ("Warp Reference with every match off", plain)):
            ours = measure(lambda shot=shot, staging=staging: host.run("WarpReference", **shot, staging=staging), 3)
            masks, ours = ours.result[1], ours._replace(result=None)
            report(f"{label}, {name}", ours, "one copy", copy)
            if dragger := peer("CutAndDragOnPath", "*[kK][jJ][nN]odes*"):
                report(f"{label}, {name}", ours, "CutAndDragOnPath", _drag(dragger, shot["video"], side))
        ours = measure(lambda shot=shot: _crop_and_composite(shot), 2)
        print(f"  its outputs are {sum(output.nbytes for output in ours.result) / 1e6:,.0f} MB")
        ours = ours._replace(result=None)
        cropper = None if options.quick else peer("InpaintCropImproved", "*[cC]rop[aA]nd[sS]titch*")
        theirs = cropper and measure(lambda c=cropper, s=shot, m=masks: _crop_and_stitch(c, s["video"], m))
        report(f"Crop Window and Composite, {name}", ours, "Inpaint-CropAndStitch", theirs)


def _drag(node: object, video: torch.Tensor, side: int) -> object:
    frames, height, width, _ = video.shape
    picture, mask, (left, top) = video[:1].clone(), torch.zeros(1, height, width), (width // 5, height * 3 // 10)
    mask[0, top : top + side, left : left + side] = torch.from_numpy(disc(side)[..., 3])
    path = [{"x": int(x), "y": top + side // 2} for x in np.linspace(left + side / 2, width * 0.45 + side / 2, frames)]
    inputs = {"coordinates": json.dumps(path), "frame_width": width, "frame_height": height, "inpaint": False}
    return measure(lambda: call(node, image=picture, mask=mask, bg_image=picture, **inputs), 3)._replace(result=None)


def _crop_and_composite(shot: dict[str, object]) -> tuple[torch.Tensor, torch.Tensor]:
    window, draft, _ = host.run("CropWindow", **shot)
    return host.run("Composite", window=window, images=draft)[:2]


def _crop_and_stitch(cropper: object, video: torch.Tensor, masks: torch.Tensor) -> None:
    stitcher, cropped, *_ = call(cropper, image=video, mask=masks, device_mode="cpu (compatible)")
    call(peer("InpaintStitchImproved", ""), stitcher=stitcher, inpainted_image=cropped)
