// One editable track of a document: an object's box or corners, or one of its pins.
// A Channel is a snapshot. Its edits return a new document, so a drag always starts again from where it began.

import { frameIndex, lastAtMost } from "./curves.js";
import { patched, withObject, withPin } from "./document.js";
import { evenlySpaced, fewestKeys } from "./fit.js";
import { add, clamp, distance, invert, length, project, subtract, times } from "./geometry.js";
import { rounded } from "./tracks.js";

const HANDLES = ["handle_in", "handle_out"];
const roundedPoint = (point) => point.map((value) => rounded(value, 5));

export class Channel {
  constructor(doc, object, pin, placement) {
    Object.assign(this, { doc, object, pin, placement });
    this.track = pin === null ? placement.track : placement.pinTracks[pin];
    this.frameCount = placement.scene.frameCount;
    this.owner = pin === null ? placement.item : placement.pins[pin];
  }

  /** The homography through which the track's curve is seen on `frame`. */
  lens(frame) {
    const { placement } = this;
    if (this.track.space !== placement.space) return placement.toFrame(frame);
    return this.pin === null ? placement.space.toFrame(frame) : placement.canvasPinLens(frame);
  }

  /** The stored place for a key on `keyFrame` that is to show at `point` on `viewFrame`. */
  toStored(point, keyFrame, viewFrame) {
    return this.track.space.toStored(project(invert(this.lens(viewFrame)), point), keyFrame);
  }

  /** The tip of a key's incoming (0) or outgoing (1) handle, on the curve; null where there is no segment to shape. */
  handleTip(index, side) {
    const segment = index - 1 + side;
    const { timed, curve, kind } = this.track;
    if (kind === "corners" || segment < 0 || segment > timed.length - 2) return null;
    return timed[segment].key.ease === "hold" && !this.track.constantSpeed ? null : curve.controls(segment)[2 - side];
  }

  withOwner(changes) {
    const { doc, object, pin } = this;
    return pin === null ? withObject(doc, object, changes) : withPin(doc, object, pin, changes);
  }

  withKeys(keys, changes = {}) {
    const at = (key) => frameIndex(key.frame, this.frameCount);
    const sorted = keys.toSorted((a, b) => at(a) - at(b));
    if (this.pin === null) return this.withOwner({ [this.track.kind]: sorted, ...changes });
    if (!keys.length) return this.withOwner({ keys: undefined, point: this.placement.pinPoints[this.pin] });
    // A pin with no keys rides on the box whatever its space says, and its first keys are made that way.
    return this.withOwner({ keys: sorted, space: this.track.keys.length ? this.owner.space : undefined, ...changes });
  }

  /** Apply `change(key, frame)` to the keys on `frames`, adding any that is missing. */
  edited(frames, change) {
    const { track } = this;
    const keys = new Map(track.keys.map((key) => [key, key]));
    for (const frame of frames) {
      const key = track.keyAt(frame) ?? this.#insert(keys, frame);
      keys.set(key, patched(keys.get(key), change(key, frame)));
    }
    return this.withKeys([...keys.values()]);
  }

  #insert(keys, frame) {
    const { track } = this;
    const [firstFrame] = this.placement.span;
    if (!keys.size && frame > firstFrame) {
      const rest = { frame: firstFrame, ...track.storedAt(firstFrame) };
      keys.set(rest, rest);
    }
    const segment = lastAtMost(track.frames, frame);
    const [before, after] = track.timed.slice(segment, segment + 2);
    if (after && before.frame < frame) {
      // Handles drawn for the whole segment would overshoot its two parts.
      const share = (frame - before.frame) / (after.frame - before.frame);
      for (const [{ key }, name, factor] of [
        [before, "handle_out", share],
        [after, "handle_in", 1 - share],
      ]) {
        if (key[name]) keys.set(key, patched(keys.get(key), { [name]: roundedPoint(times(key[name], factor)) }));
      }
    }
    const key = patched({ frame }, { ...track.storedAt(frame), ease: before?.key.ease });
    keys.set(key, key);
    return key;
  }

  /** Move the keys on `frames` by `offset` frame pixels, as seen on `viewFrame`. */
  moved(frames, offset, viewFrame) {
    const { track } = this;
    const lens = this.lens(viewFrame);
    return this.edited(frames, (key, frame) => {
      const anchor = track.anchor(key);
      const shown = project(lens, track.space.fromStored(anchor, frame));
      return track.shifted(key, subtract(this.toStored(add(shown, offset), frame, viewFrame), anchor));
    });
  }

  /** Put a handle's tip at `point`. Unless `alone`, the opposite handle turns with it. */
  withHandle(frame, side, point, viewFrame, alone) {
    const { track } = this;
    const opposite = this.handleTip(track.indexAt(frame), 1 - side);
    return this.edited([frame], (key) => {
      const handle = subtract(this.toStored(point, frame, viewFrame), track.anchor(key));
      const changes = { [HANDLES[side]]: roundedPoint(handle) };
      if (opposite && !alone && !key.sharp && length(handle) > 0) {
        const reach = distance(track.space.toStored(opposite, frame), track.anchor(key));
        changes[HANDLES[1 - side]] = roundedPoint(times(handle, reach > 1e-6 ? -reach / length(handle) : -1));
      }
      return changes;
    });
  }

  #keysOff(frames) {
    const gone = new Set(frames);
    return this.track.keys.filter((key) => !gone.has(frameIndex(key.frame, this.frameCount)));
  }

  /** An object keeps its first key if it would be left with none. */
  without(frames) {
    const keys = this.#keysOff(frames);
    return this.withKeys(keys.length || this.pin !== null ? keys : [this.track.timed[0].key]);
  }

  /** Slide the keys on `frames` in time. They replace any that they land on. */
  retimed(frames, shift) {
    if (!shift) return this.doc;
    const slid = frames.map((frame) => ({ ...this.track.keyAt(frame), frame: frame + shift }));
    return this.withKeys([...this.#keysOff([...frames, ...slid.map((key) => key.frame)]), ...slid]);
  }

  /** Keys put on the frames at which a constant speed reaches them, so that the timeline tells the truth. */
  roved() {
    const { timed, curve, constantSpeed } = this.track;
    if (!constantSpeed || timed.length < 3 || timed[0].key.ease === "hold") return this.doc;
    const last = timed.at(-1).frame;
    let frame = Math.max(timed[0].frame, -1);
    const inner = timed.slice(1, -1).map(({ key }, at) => {
      const latest = last - (timed.length - 2 - at);
      frame++;
      while (frame < latest && curve.progress(frame + 0.5) < at + 1) frame++;
      return { ...key, frame };
    });
    return frame < last ? this.withKeys([timed[0].key, ...inner, timed.at(-1).key]) : this.doc;
  }

  /** A key on the last frame stays on the last frame of a clip of any length. */
  #storedFrame(frame) {
    return frame === this.frameCount - 1 && frame > 0 ? -1 : frame;
  }

  /** Replace the path with a `stroke` drawn over `viewFrame`, travelled evenly while the object shows. */
  drawn(stroke, viewFrame, tolerance) {
    const { track } = this;
    const [first, last] = this.placement.span;
    const points = evenlySpaced(stroke, Math.max(last - first + 1, 1));
    const keys = fewestKeys(points, tolerance).map((at) => {
      const frame = first + at;
      const key = track.toStored(track.curve.at(frame), frame);
      const offset = subtract(this.toStored(points[at], frame, viewFrame), track.anchor(key));
      return patched({ frame: this.#storedFrame(frame) }, { ...key, ...track.shifted(key, offset) });
    });
    return this.withKeys(keys);
  }

  /** Drop the keys that the motion does not need in order to stay within `tolerance` frame pixels. */
  simplified(tolerance) {
    const { track } = this;
    const [first, last] = [track.frames[0], track.frames.at(-1)].map((frame) => clamp(frame, 0, this.frameCount - 1));
    const rows = Array.from({ length: last - first + 1 }, (_, at) => track.curve.at(first + at));
    const lens = this.lens(first);
    const shown = (row) => track.outline(row).map((point) => project(lens, point));
    const error = (a, b) => {
      const others = shown(b);
      return Math.max(...shown(a).map((point, corner) => distance(point, others[corner])));
    };
    const keys = fewestKeys(rows, tolerance, error).map((at) =>
      patched({ frame: track.keyAt(first + at)?.frame ?? first + at }, track.toStored(rows[at], first + at)),
    );
    const outside = track.timed.filter(({ frame }) => frame < first || frame > last).map(({ key }) => key);
    const all = [...keys, ...outside];
    return all.length < track.keys.length ? this.withKeys(all, { constant_speed: undefined }) : this.doc;
  }
}
