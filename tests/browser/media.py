"""Test pictures whose content says what they are: numbered frames, and a red object."""

import av
import cv2
import numpy as np

SIZE, FRAMES = (320, 240), 24  # 4:3, so that the 16:9 canvas of a new node is stretched unevenly
BITS = 12


def numbered_frame(number, size=SIZE):
    """Grey, with `number` in binary along the top."""
    frame = np.full((size[1], size[0], 3), 90, np.uint8)
    bits = (number >> (np.arange(size[0]) * BITS // size[0])) & 1
    frame[: size[1] // 8] = bits[:, None] * 255
    return frame


def frame_number(picture):
    height, width = picture.shape[:2]
    return sum(int(picture[height // 16, int((bit + 0.5) * width / BITS), 1] > 127) << bit for bit in range(BITS))


def write_clip(path, frames, codec="libx264", options=None, stamps=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = stamps[index] if stamps else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def red_centre(picture):
    """The middle of what is red, in pixels; None if nothing is."""
    redness = (picture[..., 0].astype(float) - picture[..., 1]).clip(0) * (picture[..., 0] > 110)
    if redness.max() < 100:
        return None
    redness[redness < 25] = 0  # compression leaves a little everywhere, which would pull towards the frame's middle
    rows, columns = np.indices(redness.shape) + 0.5
    return np.array([np.average(columns, weights=redness), np.average(rows, weights=redness)])


def write_inputs(folder):
    write_clip(folder / "numbered.mp4", [numbered_frame(index) for index in range(FRAMES)])
    write_clip(
        folder / "long.mp4",
        [numbered_frame(index, (1280, 720)) for index in range(300)],
        options={"preset": "ultrafast"},
    )
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (240, 400, 3), np.uint8), (0, 0), 2)
    texture = cv2.normalize(texture, None, 0, 255, cv2.NORM_MINMAX)[..., [0, 0, 2]]  # in colour, but never red
    write_clip(folder / "pan.mp4", [texture[:, 3 * index : 3 * index + 320].copy() for index in range(FRAMES)])
    cv2.imwrite(str(folder / "still.png"), numbered_frame(5))
    for name, colour, axes in [("red.png", (0, 0, 255, 255), (90, 60)), ("blue.png", (255, 0, 0, 255), (40, 80))]:
        cv2.imwrite(
            str(folder / name), cv2.ellipse(np.zeros((200, 240, 4), np.uint8), (120, 100), axes, 0, 0, 360, colour, -1)
        )
