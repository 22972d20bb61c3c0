// Where a document puts each object, as in videoanydoor_core/motion/placement.py.
// UVs run from 0 to 1 across the cut-out. Documents are never changed in place, so results are kept by identity.

import { covers, frameIndex } from "./curves.js";
import { UNIT_SQUARE, clamp, invert, isConvex, multiply, project, squareToQuad } from "./geometry.js";
import { BoxTrack, CornerTrack, KeySpace, PinTrack } from "./tracks.js";

export const WHOLE_CLIP = [0, -1];
const NEAREST = 0.02;

/** A canvas stretched over a clip of `size`. `camera` has the `cuts`, and `toFrame` from each shot's scene. */
export class Scene {
  #placements = new WeakMap();
  #tracks = new WeakMap();
  #sceneSpaces = new Map();

  constructor(canvas, size, frameCount, camera = null) {
    Object.assign(this, { canvas, size, frameCount, camera });
    this.stretch = [size[0] / canvas.width, size[1] / canvas.height];
    this.frameSpace = new KeySpace(frameCount, this.stretch);
    this.objectSpace = new KeySpace(frameCount);
  }

  /** The scene as it is seen on `frame`. Seen from frame 0, a key after a wide pan would lie beyond the horizon. */
  sceneSpace(frame) {
    if (!this.camera) return this.frameSpace;
    if (!this.#sceneSpaces.has(frame)) {
      const back = invert(this.camera.toFrame[frame]);
      const toFrame = this.camera.toFrame.map((each) => multiply(each, back));
      this.#sceneSpaces.set(frame, new KeySpace(this.frameCount, this.stretch, toFrame));
    }
    return this.#sceneSpaces.get(frame);
  }

  shotOf(frame) {
    return (this.camera?.cuts ?? []).filter((cut) => cut <= frame).length;
  }

  place(item, aspect) {
    if (this.#placements.get(item)?.aspect !== aspect) this.#placements.set(item, new Placement(item, aspect, this));
    return this.#placements.get(item);
  }

  track(Kind, keys, space, constantSpeed = false, rest = null) {
    const known = this.#tracks.get(keys);
    if (keys.length && known?.space === space && known.constantSpeed === constantSpeed) return known;
    this.#tracks.set(keys, new Kind(keys, space, constantSpeed, rest));
    return this.#tracks.get(keys);
  }
}

/** Indices into `objects`. */
export const backToFront = (objects) =>
  objects.map((_, index) => index).sort((a, b) => (objects[a].order ?? 0) - (objects[b].order ?? 0));

class Placement {
  #pose = null;
  #folded;

  constructor(item, aspect, scene) {
    Object.assign(this, { item, aspect, scene });
    const last = scene.frameCount - 1;
    const keys = item.follow ? (item.box?.length ? item.box : item.corners) : [];
    const keyed = keys.map(({ frame }) => clamp(frameIndex(frame, scene.frameCount), 0, last));
    this.space = item.follow ? scene.sceneSpace(keyed.reduce((a, b) => Math.min(a, b))) : scene.frameSpace;
    this.shots = item.follow && new Set(keyed.map((frame) => scene.shotOf(frame)));
    this.track = item.box?.length
      ? scene.track(BoxTrack, item.box, this.space, item.constant_speed)
      : scene.track(CornerTrack, item.corners, this.space);
    this.pins = item.pins ?? [];
    this.pinTracks = this.pins.map((pin) => {
      const space = pin.space === "canvas" && pin.keys?.length ? this.space : scene.objectSpace;
      return scene.track(PinTrack, pin.keys ?? [], space, pin.constant_speed, pin.point);
    });
    this.pinPoints = this.pins.map((pin, index) => {
      if (pin.point) return pin.point;
      const frame = clamp(this.pinTracks[index].frames[0], 0, scene.frameCount - 1);
      return this.#onPath(index, frame, invert(this.toFrame(frame)));
    });
  }

  /** The first and last frames on which it shows, within the clip. */
  get span() {
    const { frameCount } = this.scene;
    return (this.item.range ?? WHOLE_CLIP).map((frame) => clamp(frameIndex(frame, frameCount), 0, frameCount - 1));
  }

  isActive(frame) {
    const holds = (range) => covers(range, frame, this.scene.frameCount);
    if (!holds(this.item.range ?? WHOLE_CLIP) || (this.item.hidden ?? []).some(holds)) return false;
    return !this.shots || (this.shots.has(this.scene.shotOf(frame)) && this.#isAhead(frame));
  }

  /** In a wide pan, it passes beside the camera and then behind it. */
  #isAhead(frame) {
    const [a, b, c] = this.space.toFrame(frame).slice(6);
    const depths = this.track.quad(this.track.curve.at(frame), this.aspect).map(([x, y]) => a * x + b * y + c);
    return Math.min(...depths) > NEAREST * Math.max(...depths.map(Math.abs));
  }

  isPinVisible(index, frame) {
    return this.isActive(frame) && !this.#isHidden(index, frame);
  }

  #isHidden(index, frame) {
    return (this.pins[index].hidden ?? []).some((range) => covers(range, frame, this.scene.frameCount));
  }

  /** The box or the corner pin, in frame pixels. */
  outline(frame) {
    return this.track.outline(this.track.curve.at(frame)).map((point) => project(this.space.toFrame(frame), point));
  }

  #quad(frame) {
    const quad = this.track.quad(this.track.curve.at(frame), this.aspect);
    return quad.map((point) => project(this.space.toFrame(frame), point));
  }

  /** UVs to frame pixels. */
  toFrame(frame) {
    const drawn = this.#quad(frame);
    const quad = isConvex(drawn) ? drawn : UNIT_SQUARE;
    return squareToQuad(this.item.mirror ? [1, 0, 3, 2].map((corner) => quad[corner]) : quad);
  }

  /** The first frame that Python would refuse because the corners cross, or null. */
  get foldedFrame() {
    if (this.#folded === undefined) {
      const [first, last] = this.span;
      this.#folded = null;
      for (let frame = first; frame <= last && this.track.kind === "corners"; frame++) {
        if (this.isActive(frame) && !isConvex(this.#quad(frame))) return (this.#folded = frame);
      }
    }
    return this.#folded;
  }

  /** Everything that draws the cut-out on `frame`. */
  pose(frame) {
    if (this.#pose?.frame !== frame) {
      const toFrame = this.toFrame(frame);
      const fromFrame = invert(toFrame);
      const held = this.pinPoints;
      const moved = held.map((_, index) => this.#pinTarget(index, frame, fromFrame));
      const isBent = moved.some((point, pin) => point.some((value, axis) => Math.abs(value - held[pin][axis]) > 1e-6));
      this.#pose = { frame, toFrame, fromFrame, held, moved, isBent, aspect: this.aspect };
    }
    return this.#pose;
  }

  /** A canvas pin that is out of sight and has no key rides on the box, between its last and next known places. */
  #pinTarget(index, frame, fromFrame) {
    const track = this.pinTracks[index];
    if (track.space !== this.space || !this.#isHidden(index, frame)) return this.#onPath(index, frame, fromFrame);
    const last = this.scene.frameCount - 1;
    const keyed = new Set(track.frames.map((each) => clamp(each, 0, last)));
    const [before, after] = [-1, 1].map((step) => {
      let other = frame;
      while (other >= 0 && other <= last && this.#isHidden(index, other) && !keyed.has(other)) other += step;
      return other >= 0 && other <= last ? other : null;
    });
    const ends = [before ?? after, after ?? before];
    const [from, to] = ends.map((other) => this.#onPath(index, other, invert(this.toFrame(other))));
    const share = ends[0] === ends[1] ? 0 : (frame - ends[0]) / (ends[1] - ends[0]);
    return from.map((value, axis) => value + share * (to[axis] - value));
  }

  #onPath(index, frame, fromFrame) {
    const track = this.pinTracks[index];
    const point = track.curve.at(frame);
    return track.space === this.space ? project(fromFrame, project(this.space.toFrame(frame), point)) : point;
  }
}
