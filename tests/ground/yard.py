"""A yard seen through a pinhole, by ray casting: ground, a far wall and an upright board. The world's y is down."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from support.scenes import box, card, texture
from support.shots import job_of

from videoanydoor_core.pipeline import scene_objects

SIZE, FOCAL = (320, 240), 300
LENS = np.array([[FOCAL, 0, 160], [0, FOCAL, 120], [0, 0, 1.0]])
GROUND, WALL = texture(1024, 1024, 1, grain=9), texture(1024, 1024, 2, grain=6)


@dataclass
class View:
    x: float = 0
    z: float = 0
    pitch: float = 15
    yaw: float = 0
    roll: float = 0

    @property
    def turn(self):
        """Camera to world."""
        return Rotation.from_euler("YXZ", (self.yaw, -self.pitch, self.roll), degrees=True).as_matrix()

    @property
    def place(self):
        return np.array([self.x, -1.5, self.z])

    @property
    def up(self):
        return -self.turn[1]

    def sees(self, point):
        """Its pixel and its depth."""
        seen = LENS @ self.turn.T @ (point - self.place)
        return seen[:2] / seen[2], seen[2]

    def shot(self, board=None, contrast=1.0, ground=GROUND, wall=WALL):
        """The picture, the depth, and where the `board` (left, right, z, height) shows."""
        pixels = np.dstack([*np.meshgrid(np.arange(320) + 0.5, np.arange(240) + 0.5), np.ones((240, 320))])
        rays = pixels @ np.linalg.inv(LENS).T @ self.turn.T
        to_ground, to_wall = 1.5 / rays[..., 1].clip(1e-6), (10 - self.z) / rays[..., 2]
        depth, is_board = np.minimum(to_ground, to_wall), np.zeros((240, 320), bool)
        if board:
            to_board = (board[2] - self.z) / rays[..., 2]
            x, y, _ = np.moveaxis(self.place + rays * to_board[..., None], -1, 0)
            is_board = (x > board[0]) & (x < board[1]) & (y > -board[3]) & (to_board < depth)
            depth = np.where(is_board, to_board, depth)
        x, y, z = np.moveaxis(self.place + rays * depth[..., None], -1, 0).astype(np.float32)

        def painted(picture, across, down, scale):
            return cv2.remap(
                picture, across * scale + 512, down * scale + 512, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
            )

        floor = 0.5 + contrast * (painted(ground, x, z - 5, 60) - 0.5)
        picture = np.where((to_ground < to_wall)[..., None], floor, painted(wall, x, y, 30))
        if board:
            picture[is_board] = (painted(WALL, x - float(board[0]), y, 90) * 0.4 + (0, 0, 0.6))[is_board]
        return picture.astype(np.float32), depth.astype(np.float32), is_board


def walk(frames=16):
    """Sideways and nearer, while the camera turns and rolls."""
    return [View(1.2 * t, 1.0 * t, 15 + 4 * t, -14 * t, 5 * t) for t in np.linspace(0, 1, frames)]


def filmed(views, **options):
    return np.array([view.shot(**options)[0] for view in views])


def standing_at(view, point, frame=0, side=40):
    x, y = view.sees(np.array(point))[0]
    return box(frame, x - side / 2, y - side, side, side)


def placed(frames, item, staging=None):
    return scene_objects(job_of(frames, [card()], item, staging=staging))[0].placement


def degrees_between(first, second):
    return np.degrees(np.arccos(np.clip((first * second).sum(-1), -1, 1)))
