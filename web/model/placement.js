// Where a document puts each object, as in videoanydoor_core/motion/placement.py.
// UVs run from 0 to 1 across the cut-out. Documents are never changed in place, so results are kept by identity.

import { Curve, covers, frameIndex, inTimeOrder } from "./curves.js";
import { UNIT_SQUARE, clamp, invert, isConvex, multiply, project, squareToQuad } from "./geometry.js";
import { inPerspective, sizeOf } from "./standing.js";
import { BoxTrack, CornerTrack, KeySpace, PinTrack } from "./tracks.js";

export const WHOLE_CLIP = [0, -1];
const NEAREST = 0.02;

/**
 * A canvas stretched over a clip of `size`. `guides` come from the server: the `cuts`, each object's `cameras` from
 * its shot's scene to each frame, and each frame's line in `horizons`.
 */
export class Scene {
  #placements = new WeakMap();
  #tracks = new WeakMap();
  #sceneSpaces = new Map();

  constructor(canvas, size, frameCount, guides = null) {
    Object.assign(this, { canvas, size, frameCount, guides });
    this.stretch = [size[0] / canvas.width, size[1] / canvas.height];
    this.frameSpace = new KeySpace(frameCount, this.stretch);
    this.objectSpace = new KeySpace(frameCount);
  }

  /** Each shot as it is seen on its first `keyed` frame. From frame 0, a key after a wide pan would lie behind. */
  sceneSpace(object, keyed) {
    const camera = this.guides?.cameras[object];
    if (!camera) return this.frameSpace;
    const space = new KeySpace(this.frameCount, this.stretch, null, this.guides.cuts);
    const firsts = new Map(keyed.toReversed().map((frame) => [space.shotOf(frame), frame]));
    const name = `${object}:${[...firsts.values()]}`;
    if (!this.#sceneSpaces.has(name)) {
      space.camera = camera.map((each, frame) =>
        multiply(each, invert(camera[firsts.get(space.shotOf(frame)) ?? keyed[0]])),
      );
      this.#sceneSpaces.set(name, space);
    }
    return this.#sceneSpaces.get(name);
  }

  /** `object` is the item's place in the document. */
  place(item, aspect, object = 0) {
    const known = this.#placements.get(item);
    if (known?.aspect !== aspect || known.object !== object)
      this.#placements.set(item, new Placement(item, aspect, object, this));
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
  #lifts = null;
  #folded;

  constructor(item, aspect, object, scene) {
    Object.assign(this, { item, aspect, object, scene });
    const onClip = (frame) => clamp(frame, 0, scene.frameCount - 1);
    const keys = item.follow || item.perspective ? (item.box?.length ? item.box : item.corners) : [];
    this.keyed = inTimeOrder(keys, scene.frameCount).map(({ frame }) => onClip(frame));
    this.heights = inTimeOrder(item.heights ?? [], scene.frameCount);
    this.space = item.follow ? scene.sceneSpace(object, this.keyed) : scene.frameSpace;
    this.shots = item.follow && new Set(this.keyed.map((frame) => this.space.shotOf(frame)));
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
      const { space, frames } = this.pinTracks[index];
      const first = frames.find((frame) => space !== this.space || !this.shots || this.shots.has(space.shotOf(frame)));
      return first === undefined ? [0.5, 0.5] : this.#onPath(index, onClip(first));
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
    return !this.shots || (this.shots.has(this.space.shotOf(frame)) && this.#isAhead(frame));
  }

  /** In a wide pan, it passes beside the camera and then behind it. */
  #isAhead(frame) {
    const [a, b, c] = this.space.toFrame(frame).slice(6);
    const depths = this.#keyed(frame).map(([x, y]) => a * x + b * y + c);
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

  #keyed(frame) {
    return this.track.quad(this.track.curve.at(frame), this.aspect);
  }

  #seen(quad, frame) {
    return quad.map((point) => project(this.space.toFrame(frame), point));
  }

  /** The cut-out where it stands, in frame pixels. */
  #grounded(frame) {
    const { item, scene, space } = this;
    const first = this.keyed.find((each) => space.shotOf(each) === space.shotOf(frame));
    const horizon = item.perspective && this.track.kind === "box" && scene.guides?.horizons?.[first];
    const keyed = this.#keyed(frame);
    return this.#seen(horizon ? inPerspective(keyed, this.#keyed(first), horizon, item.waterline ?? 0) : keyed, frame);
  }

  /** Frame pixels above the ground. Heights are interpolated as shares of its size, and so shrink with distance. */
  lift(frame) {
    if (!this.heights.length) return 0;
    const { frameCount, stretch } = this.scene;
    if (!this.#lifts) {
      const shown = Array.from({ length: frameCount }, (_, each) => each).filter((each) => this.isActive(each));
      const shares = this.heights.map(({ frame: keyed, key }) => {
        const on = clamp(keyed, 0, frameCount - 1);
        const nearest = shown.reduce((a, b) => (Math.abs(b - on) < Math.abs(a - on) ? b : a), shown[0] ?? on);
        return [(key.pixels * stretch[1]) / sizeOf(this.#grounded(nearest))];
      });
      this.#lifts = new Curve(this.heights, shares);
    }
    return this.#lifts.at(frame)[0] * sizeOf(this.#grounded(frame));
  }

  /** The cut-out as it is drawn, in frame pixels. */
  quad(frame) {
    const lift = this.lift(frame);
    return this.#grounded(frame).map(([x, y]) => [x, y - lift]);
  }

  #onto(drawn) {
    const quad = isConvex(drawn) ? drawn : UNIT_SQUARE;
    return squareToQuad(this.item.mirror ? [1, 0, 3, 2].map((corner) => quad[corner]) : quad);
  }

  /** UVs to frame pixels. */
  toFrame(frame) {
    return this.#onto(this.quad(frame));
  }

  /** The key space to UVs. A canvas pin is read against the keys, so it is lifted and sized with the object. */
  #toUvs(frame) {
    return multiply(invert(this.#onto(this.#seen(this.#keyed(frame), frame))), this.space.toFrame(frame));
  }

  canvasPinLens(frame) {
    return multiply(this.toFrame(frame), this.#toUvs(frame));
  }

  /** The first frame that Python would refuse because the corners cross, or null. */
  get foldedFrame() {
    if (this.#folded === undefined) {
      const [first, last] = this.span;
      this.#folded = null;
      for (let frame = first; frame <= last && this.track.kind === "corners"; frame++) {
        if (this.isActive(frame) && !isConvex(this.#grounded(frame))) return (this.#folded = frame);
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
      const moved = held.map((_, index) => this.#pinTarget(index, frame));
      const isBent = moved.some((point, pin) => point.some((value, axis) => Math.abs(value - held[pin][axis]) > 1e-6));
      this.#pose = { frame, toFrame, fromFrame, held, moved, isBent, aspect: this.aspect };
    }
    return this.#pose;
  }

  /** A canvas pin that is out of sight and has no key rides on the box, between its last and next known places. */
  #pinTarget(index, frame) {
    const { space, scene } = this;
    const track = this.pinTracks[index];
    if (track.space !== space) return track.curve.at(frame);
    const isInShot = (other) => space.shotOf(other) === space.shotOf(frame);
    if (!track.frames.some(isInShot)) return this.pinPoints[index];
    if (!this.#isHidden(index, frame)) return this.#onPath(index, frame);
    const isWithin = (other) => other >= 0 && other < scene.frameCount && isInShot(other);
    const keyed = new Set(track.frames.map((each) => clamp(each, 0, scene.frameCount - 1)));
    const [before, after] = [-1, 1].map((step) => {
      let other = frame;
      while (isWithin(other) && this.#isHidden(index, other) && !keyed.has(other)) other += step;
      return isWithin(other) ? other : null;
    });
    const ends = [before ?? after, after ?? before];
    const [from, to] = ends.map((other) => this.#onPath(index, other));
    const share = ends[0] === ends[1] ? 0 : (frame - ends[0]) / (ends[1] - ends[0]);
    return from.map((value, axis) => value + share * (to[axis] - value));
  }

  #onPath(index, frame) {
    const track = this.pinTracks[index];
    const point = track.curve.at(frame);
    return track.space === this.space ? project(this.#toUvs(frame), point) : point;
  }
}
