// Interpolation between keys. videoanydoor_core/motion/curves.py is the truth; tests hold this file to it.

import { clamp, distance } from "./geometry.js";

const ARC_SAMPLES = 64;

export const frameIndex = (frame, frameCount) => (frame >= 0 ? frame : frameCount + frame);

export const covers = ([first, last], frame, frameCount) =>
  frameIndex(first, frameCount) <= frame && frame <= frameIndex(last, frameCount);

/** [{frame, key}], with frames counted from the start. A key that already was wins a frame that two name. */
export function inTimeOrder(keys, frameCount) {
  const byFrame = new Map();
  for (const key of [...keys].sort((a, b) => a.frame - b.frame)) byFrame.set(frameIndex(key.frame, frameCount), key);
  return [...byFrame].map(([frame, key]) => ({ frame, key })).sort((a, b) => a.frame - b.frame);
}

/** The last place in ascending `values` that holds at most `value`, or 0. */
export function lastAtMost(values, value) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

function eased(progress, ease) {
  if (ease === "hold") return Math.floor(progress);
  return ease === "ease" ? progress ** 2 * (3 - 2 * progress) : progress;
}

export class Curve {
  #controls = [];
  #travelled = null;

  /** `values` holds a row for each of `timed`, starting with a position; `handles` an [in, out] of offsets or nulls. */
  constructor(timed, values, handles = null, constantSpeed = false) {
    Object.assign(this, { timed, values, handles });
    this.frames = timed.map(({ frame }) => frame);
    if (constantSpeed && timed.length > 1) this.#measure();
  }

  at(frame) {
    return this.timed.length === 1 ? this.values[0] : this.evaluate(this.progress(frame));
  }

  /** How far along the spline `frame` is, counted in segments. */
  progress(frame) {
    const { frames, timed } = this;
    const time = clamp(frame, frames[0], frames.at(-1));
    if (this.#travelled) {
      const share = eased((time - frames[0]) / (frames.at(-1) - frames[0]), timed[0].key.ease);
      if (share === 0) return 0;
      const goal = share * this.#travelled.at(-1);
      const step = lastAtMost(this.#travelled, goal);
      const stride = this.#travelled[step + 1] - this.#travelled[step];
      return (step + (stride > 0 ? (goal - this.#travelled[step]) / stride : 0)) / ARC_SAMPLES;
    }
    const segment = Math.min(lastAtMost(frames, time), frames.length - 2);
    return segment + eased((time - frames[segment]) / (frames[segment + 1] - frames[segment]), timed[segment].key.ease);
  }

  evaluate(progress) {
    const segment = Math.min(Math.floor(progress), this.timed.length - 2);
    const t = progress - segment;
    const [start, leaving, arriving, end] = this.controls(segment);
    const [a, b, c] = [3 * (1 - t) ** 2 * t, 3 * (1 - t) * t ** 2, t ** 3];
    return start.map((from, d) => from + a * (leaving[d] - from) + b * (arriving[d] - from) + c * (end[d] - from));
  }

  /** A segment's four Bezier points. They are found on demand, as a tracker leaves a key on every frame. */
  controls(segment) {
    return (this.#controls[segment] ??= [
      this.values[segment],
      this.#handleTip(segment, segment, 1),
      this.#handleTip(segment + 1, segment, 0),
      this.values[segment + 1],
    ]);
  }

  #handleTip(index, segment, side) {
    const reach = ((side ? 1 : -1) * this.#span(segment)) / 3;
    const handle = this.handles?.[index][side];
    const isCorner = this.#isCorner(index);
    return this.values[index].map((value, d) => {
      if (handle && d < 2) return value + handle[d];
      return value + reach * (isCorner ? this.#chord(segment, d) : this.#slope(index, d));
    });
  }

  #isCorner(index) {
    if (index === 0 || index === this.timed.length - 1) return true;
    const { key } = this.timed[index];
    return key.sharp || key.ease === "hold" || this.timed[index - 1].key.ease === "hold";
  }

  #span(segment) {
    return this.frames[segment + 1] - this.frames[segment];
  }

  #chord(segment, d) {
    return (this.values[segment + 1][d] - this.values[segment][d]) / this.#span(segment);
  }

  /** Fritsch and Butland's, which never overshoots a key. */
  #slope(index, d) {
    const [before, after] = [this.#chord(index - 1, d), this.#chord(index, d)];
    if (before * after <= 0) return 0;
    const weightBefore = 2 * this.#span(index) + this.#span(index - 1);
    const weightAfter = this.#span(index) + 2 * this.#span(index - 1);
    return ((weightBefore + weightAfter) * before * after) / (weightBefore * after + weightAfter * before);
  }

  #measure() {
    const travelled = [0];
    let previous = this.values[0];
    for (let step = 1; step <= (this.timed.length - 1) * ARC_SAMPLES; step++) {
      const point = this.evaluate(step / ARC_SAMPLES);
      travelled.push(travelled[step - 1] + distance(point, previous));
      previous = point;
    }
    if (travelled.at(-1) > 1e-9) this.#travelled = travelled;
  }
}

/** A Curve for each shot's own keys, read as one. `shotOf` gives a frame's shot. */
export class ShotCurves {
  #parts = [];

  constructor(timed, values, handles, constantSpeed, shotOf) {
    Object.assign(this, { values, shotOf });
    const shots = timed.map(({ frame }) => shotOf(frame));
    for (const shot of new Set(shots)) {
      const [first, end] = [shots.indexOf(shot), shots.lastIndexOf(shot) + 1];
      const [keys, rows, tips] = [timed, values, handles].map((list) => list?.slice(first, end));
      this.#parts.push({ shot, first, last: end - 1, curve: new Curve(keys, rows, tips, constantSpeed) });
    }
  }

  #partOn(frame) {
    return this.#parts.findLast(({ shot }) => shot <= this.shotOf(frame)) ?? this.#parts[0];
  }

  at(frame) {
    return this.#partOn(frame).curve.at(frame);
  }

  progress(frame) {
    const { first, last, curve } = this.#partOn(frame);
    return first + (last > first ? curve.progress(frame) : 0);
  }

  evaluate(progress) {
    const { first, last, curve } = this.#parts.findLast((part) => part.first <= progress);
    return progress < last ? curve.evaluate(progress - first) : this.values[last];
  }

  /** Across a cut, it holds and then jumps. */
  controls(segment) {
    const { first, last, curve } = this.#parts.findLast((part) => part.first <= segment);
    return segment < last ? curve.controls(segment - first) : [0, 0, 1, 1].map((step) => this.values[segment + step]);
  }
}
