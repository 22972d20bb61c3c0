"""Insert with a tiny Wan VACE made of the host's own classes, from file to file."""

import numpy as np
import pytest
import torch
from support.host import run
from support.scenes import box, footage, read_video, write_video
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

TEXT = [[torch.zeros(1, 4, 16), {}]]


@pytest.fixture
def insert(wan, stage, tmp_path, monkeypatch):
    import folder_paths
    from comfy_api.latest import InputImpl

    monkeypatch.setattr(folder_paths, "temp_directory", str(tmp_path))

    def inserted(frames, **changes):
        path = write_video(tmp_path / f"{frames}.mp4", footage(frames))
        inputs = stage(1, {"box": [box(0, 40, 30, 30, 30), box(-1, 50, 34, 30, 30)]})
        inputs |= {"video": InputImpl.VideoFromFile(str(path)), "model": wan[0], "vae": wan[1], "positive": TEXT}
        video = run("Insert", **inputs | {"preset": "few steps", "crop_size": 32, "quality": "lossless"} | changes)[0]
        return read_video(path), read_video(video.get_stream_source())

    return inserted


class PeakTensorBytes(TorchDispatchMode):
    """The most that the tensors made in its block hold at once."""

    def __init__(self):
        super().__init__()
        self.live, self.peak = WeakIdKeyDictionary(), 0

    def __torch_dispatch__(self, function, _types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if isinstance(result, torch.Tensor) and result.nbytes > 100_000:
            self.live[result.untyped_storage()] = result.untyped_storage().nbytes()
            self.peak = max(self.peak, sum(self.live.values()))
        return result


@pytest.mark.parametrize("frames", [1, 81, 82])
def test_every_frame_comes_back_painted_and_the_rest_is_untouched(insert, frames):
    source, result = insert(frames)
    assert result.shape == source.shape
    assert np.array_equal(result[:, 105:], source[:, 105:]) and np.array_equal(result[:, :, 135:], source[:, :, 135:])
    draft = insert(frames, draft=True)[1]
    assert (np.abs(result.astype(int) - draft).max(-1) > 8).sum((1, 2)).min() > 300


def test_400_frames_take_no_more_memory_than_two_segments(insert):
    peaks = []
    for frames in (149, 400):
        with PeakTensorBytes() as memory:
            assert len(insert(frames)[1]) == frames
        peaks.append(memory.peak)
    print([f"{peak / 1e6:.1f} MB" for peak in peaks])
    assert 0 < peaks[1] < 1.05 * peaks[0]


@pytest.mark.parametrize(("preset", "calls"), [("few steps", [1, 0.9375, 0.8333, 0.625]), ("default", 20)])
def test_each_preset_runs_on_its_own_noise_levels(insert, wan, preset, calls):
    model, seen = wan[0].clone(), []
    model.set_model_sampler_pre_cfg_function(lambda step: (seen.append(float(step["sigma"])), step["conds_out"])[1])
    insert(1, model=model, preset=preset)
    assert len(seen) == calls if preset == "default" else seen == pytest.approx(calls, abs=1e-4)


def test_wrong_wiring_is_named(insert):
    for changes, cause in [
        ({"positive": None}, "needs text"),
        ({"positive": [[torch.zeros(1, 4, 768), {}]]}, "not encoded for Wan"),
        ({"vae": run("LoadCompactModel")[1]}, "not Wan 2.1's"),
        ({"preset": "paper"}, "for SD1.5 and SDXL"),
        ({"model": None, "vae": None, "positive": None}, "`few steps` is for Wan"),
    ]:
        with pytest.raises(ValueError, match=cause):
            insert(1, **changes)
