// A list of keys and the curve through it. Keys are "stored" as the document has them; the curve runs in a KeySpace.

import { Curve, ShotCurves, inTimeOrder, lastAtMost } from "./curves.js";
import {
  IDENTITY,
  add,
  clamp,
  degrees,
  direction,
  invert,
  length,
  mean,
  project,
  radians,
  rectangle,
  subtract,
  unwrap,
} from "./geometry.js";

export const rounded = (value, places = 3) => Number(value.toFixed(places));

/** Where keys are interpolated: the scene for an object that follows the camera, otherwise the frame. */
export class KeySpace {
  #fromFrame = [];

  constructor(frameCount, stretch = [1, 1], camera = null, cuts = []) {
    Object.assign(this, { frameCount, stretch, camera, cuts });
  }

  shotOf(frame) {
    return this.cuts.filter((cut) => cut <= frame).length;
  }

  /** Keys in different shots have nothing to do with each other. */
  curve(timed, rows, handles = null, constantSpeed = false) {
    if (!this.cuts.length) return new Curve(timed, rows, handles, constantSpeed);
    return new ShotCurves(timed, rows, handles, constantSpeed, (frame) => this.shotOf(frame));
  }

  toFrame(frame) {
    return this.camera ? this.camera[clamp(frame, 0, this.frameCount - 1)] : IDENTITY;
  }

  fromStored(point, frame) {
    const stretched = [point[0] * this.stretch[0], point[1] * this.stretch[1]];
    return this.camera ? project((this.#fromFrame[frame] ??= invert(this.toFrame(frame))), stretched) : stretched;
  }

  toStored(point, frame) {
    const [x, y] = project(this.toFrame(frame), point);
    return [x / this.stretch[0], y / this.stretch[1]];
  }
}

class Track {
  constructor(keys, space, constantSpeed) {
    Object.assign(this, { keys, space, constantSpeed });
    this.timed = inTimeOrder(keys, space.frameCount);
    this.frames = this.timed.map(({ frame }) => frame);
  }

  /** The place in `timed` of the key on `frame`, or -1. */
  indexAt(frame) {
    const index = lastAtMost(this.frames, frame);
    return this.frames[index] === frame ? index : -1;
  }

  keyAt(frame) {
    return this.timed[this.indexAt(frame)]?.key;
  }

  /** The key on `frame`, or the values that a new one there would hold. */
  storedAt(frame) {
    return this.keyAt(frame) ?? this.toStored(this.curve.at(frame), frame);
  }

  /** The point of a curve's row that its path is drawn through. */
  position(row) {
    return row;
  }

  anchor(key) {
    return [key.x, key.y];
  }

  shifted(key, [dx, dy]) {
    return { x: rounded(key.x + dx, this.places), y: rounded(key.y + dy, this.places) };
  }

  curveThrough(rows) {
    const handles = this.timed.map(({ frame, key }, index) =>
      [key.handle_in, key.handle_out].map(
        (handle) => handle && subtract(this.space.fromStored(add(this.anchor(key), handle), frame), rows[index]),
      ),
    );
    return this.space.curve(this.timed, rows, handles, this.constantSpeed);
  }
}

export class PinTrack extends Track {
  kind = "pin";
  places = 5;

  /** With no keys the pin stays at `rest`. */
  constructor(keys, space, constantSpeed, rest) {
    super(keys, space, constantSpeed);
    const rows = this.timed.map(({ frame, key }) => space.fromStored(this.anchor(key), frame));
    this.curve = keys.length ? this.curveThrough(rows) : new Curve([{ frame: 0, key: {} }], [rest]);
  }

  toStored(row, frame) {
    const [x, y] = this.space.toStored(row, frame);
    return { x: rounded(x, this.places), y: rounded(y, this.places) };
  }

  /** The points that must stay in place when keys are thinned out. */
  outline(row) {
    return [row];
  }
}

export class BoxTrack extends Track {
  kind = "box";
  #rolls = [];

  constructor(keys, space, constantSpeed) {
    super(keys, space, constantSpeed);
    const rows = this.timed.map(({ frame, key }) => {
      const { zoom, roll } = this.#lens(this.anchor(key), frame, this.#rolls.at(-1) ?? 0);
      this.#rolls.push(roll);
      const size = [key.width * space.stretch[0] * zoom, key.height * space.stretch[1] * zoom];
      return [...space.fromStored(this.anchor(key), frame), ...size, radians(key.angle ?? 0) + roll];
    });
    this.curve = this.curveThrough(rows);
  }

  /** What one pixel to the right becomes tells how the camera has zoomed and rolled. */
  #lens(centre, frame, previousRoll) {
    const { space } = this;
    if (!space.camera) return { zoom: 1, roll: 0 };
    const unit = subtract(
      space.fromStored(add(centre, [1 / space.stretch[0], 0]), frame),
      space.fromStored(centre, frame),
    );
    return { zoom: length(unit), roll: unwrap(direction(unit), previousRoll) };
  }

  anchor(key) {
    return [key.x + key.width / 2, key.y + key.height / 2];
  }

  toStored(row, frame) {
    const centre = this.space.toStored(row, frame);
    const { zoom, roll } = this.#lens(centre, frame, this.#rolls[lastAtMost(this.frames, frame)]);
    const size = [0, 1].map((axis) => row[2 + axis] / this.space.stretch[axis] / zoom);
    return { ...storedBox(centre, size), angle: rounded(degrees(row[4] - roll)) || undefined };
  }

  outline(row) {
    return rectangle(row, row[2], row[3], row[4]);
  }

  /** The cut-out, fitted inside the box. */
  quad(row, aspect) {
    const height = Math.min(row[3], row[2] / aspect);
    return rectangle(row, height * aspect, height, row[4]);
  }
}

export function storedBox(centre, size) {
  const [width, height] = size.map((side) => Math.max(rounded(side), 0.001));
  return { x: rounded(centre[0] - width / 2), y: rounded(centre[1] - height / 2), width, height };
}

export class CornerTrack extends Track {
  kind = "corners";

  constructor(keys, space) {
    super(keys, space, false);
    const rows = this.timed.map(({ frame, key }) => key.points.flatMap((point) => space.fromStored(point, frame)));
    this.curve = space.curve(this.timed, rows);
  }

  position(row) {
    return mean(this.outline(row));
  }

  anchor(key) {
    return mean(key.points);
  }

  shifted(key, offset) {
    return { points: key.points.map((point) => add(point, offset).map((value) => rounded(value))) };
  }

  toStored(row, frame) {
    return {
      points: this.outline(row).map((point) => this.space.toStored(point, frame).map((value) => rounded(value))),
    };
  }

  outline(row) {
    return [0, 2, 4, 6].map((at) => [row[at], row[at + 1]]);
  }

  quad(row) {
    return this.outline(row);
  }
}
