"""An object's mask on every frame, by SAM 2.1 in a window that follows it.

The window lets the model run at half its native size, a fifth of the cost, and still see a small object closely.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..geometry import Rect, centre_of, window_around
from ..imaging.resize import resized
from ..media.masks import mask_bounds
from .inference import fast_inference, network_input
from .sam import load_sam

INPUT_SIZE = 512
_CONTEXT = 1.7  # the window's side over the object's
_LEAST_WINDOW = 0.3  # of the frame's longer side
_SHRINK = 0.97  # a frame, at most: an object that seems to shrink is often just going behind something
_SEARCH_GROWTH = 1.25  # a frame, while the object is lost
_RECENT_VIEWS = 3  # the model was trained with six; each one adds to the cost of every frame
_KEPT_PROMPTS = 2  # the first and the latest


class Segmenter:
    """Give it each frame in turn, with the object's mask wherever that is known."""

    def __init__(self, size: tuple[int, int], folders: Sequence[Path] = (), device: str | torch.device = "cpu") -> None:
        from transformers import Sam2VideoInferenceSession

        self._size, self._device = size, torch.device(device)
        self._model = load_sam(INPUT_SIZE, folders, self._device)
        self._model.num_maskmem = 1 + _RECENT_VIEWS
        self._memory = Sam2VideoInferenceSession(
            inference_device=self._device, inference_state_device=self._device, dtype=torch.float32
        )
        self._slot = self._memory.obj_id_to_idx(0)
        self._step = 0
        self._centre: np.ndarray | None = None
        self._velocity = np.zeros(2)
        self._side = 0.0

    def __call__(self, rgb: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
        """The bool mask [H, W] on the next frame. It is empty until a `known` mask has shown the object."""
        if known is not None:
            if known.any():
                bounds = mask_bounds(known)
                self._follow(bounds)
                self._segment(rgb, self._window(centre_of(bounds)), known)
            return known
        mask = np.zeros(self._size[::-1], bool)
        if self._centre is not None:
            window = self._window(self._centre + self._velocity)
            mask[window.slices] = self._segment(rgb, window)
            self._follow(mask_bounds(mask))
        return mask

    def _window(self, centre: np.ndarray) -> Rect:
        return window_around(centre, self._side + 2 * np.abs(self._velocity).max(), self._size)

    def _follow(self, bounds: Rect) -> None:
        if bounds.is_empty:
            self._side = min(self._side * _SEARCH_GROWTH, max(self._size))
            return
        centre = centre_of(bounds)
        if self._centre is not None:
            self._velocity = (self._velocity + centre - self._centre) / 2
        self._centre = centre
        self._side = max(_CONTEXT * max(bounds.size), _SHRINK * self._side, _LEAST_WINDOW * max(self._size))

    def _segment(self, rgb: np.ndarray, window: Rect, known: np.ndarray | None = None) -> np.ndarray:
        square = INPUT_SIZE, INPUT_SIZE
        if known is not None:
            prompt = torch.from_numpy(resized(known[window.slices].astype(np.float32), square) >= 0.5)
            self._memory.add_mask_inputs(self._slot, self._step, prompt[None, None])
            self._memory.obj_with_new_inputs = [0]
        with fast_inference(self._device):
            pixels = network_input(rgb[window.slices], square, self._device)
            logits = self._model(self._memory, frame_idx=self._step, frame=pixels).pred_masks[0, 0]
        mask = resized(logits.float().cpu().numpy(), window.size) > 0
        self._forget()
        # Frames without the object overwrite one another, so they never push its last views out of memory.
        self._step += bool(known is not None or mask.any())
        return mask

    def _forget(self) -> None:
        """Drop what the model will not read again. Left alone, its store grows with every frame."""
        memory = self._memory
        memory.cache.clear_all()
        memory.processed_frames.clear()
        memory.mask_inputs_per_obj[self._slot].clear()
        memory.frames_tracked_per_obj[self._slot].clear()
        outputs = memory.output_dict_per_obj[self._slot]
        oldest = self._step - self._model.config.max_object_pointers_in_encoder
        outputs["non_cond_frame_outputs"].pop(oldest, None)
        if len(outputs["cond_frame_outputs"]) > _KEPT_PROMPTS:
            del outputs["cond_frame_outputs"][sorted(outputs["cond_frame_outputs"])[1]]
