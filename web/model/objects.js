// Edits to whole objects and to their lists of pins. Each returns a new document.

import { bend } from "./bend.js";
import { frameIndex } from "./curves.js";
import { objectName, patched, withObject } from "./document.js";
import { fewestKeys } from "./fit.js";
import { degrees, direction, distance, mean, subtract, unwrap } from "./geometry.js";
import { backToFront } from "./placement.js";
import { rounded, storedBox } from "./tracks.js";

const NEW_PIN_TOLERANCE = 0.005; // of the cut-out

function unusedName(doc, stem) {
  const taken = new Set(doc.objects.map(objectName));
  let number = 2;
  while (taken.has(`${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}

function withInFront(doc, item) {
  const order = Math.max(...doc.objects.map((other) => other.order ?? 0));
  return patched(doc, { objects: [...doc.objects, patched(item, { order: order || undefined })] });
}

/** A start box and an end box, showing the first reference that no object uses yet. */
export function withNewObject(doc, referenceCount) {
  const { width, height } = doc.canvas;
  const used = new Set(doc.objects.map((item) => item.reference ?? 0));
  const reference = Array.from({ length: referenceCount }, (_, index) => index).find((index) => !used.has(index));
  const y = height * (0.22 + 0.19 * ((doc.objects.length - 1) % 4));
  const side = Math.min(width, height) * 0.3;
  const key = (frame, x) => ({ frame, ...storedBox([width * x, y], [side, side]) });
  const box = [key(0, 0.25), key(-1, 0.75)];
  return withInFront(doc, patched({ name: unusedName(doc, "object"), box }, { reference: reference || undefined }));
}

export function withCopy(doc, object) {
  const item = structuredClone(doc.objects[object]);
  return withInFront(doc, { ...item, name: unusedName(doc, objectName(item).replace(/ \d+$/, "").slice(0, 190)) });
}

export const withoutObject = (doc, object) => patched(doc, { objects: doc.objects.toSpliced(object, 1) });

/** Swap places with the next object in front (1) or behind (-1). */
export function restacked(doc, object, step) {
  const stack = backToFront(doc.objects);
  const from = stack.indexOf(object);
  if (stack[from + step] === undefined) return doc;
  [stack[from], stack[from + step]] = [stack[from + step], stack[from]];
  const objects = doc.objects.map((item, index) => patched(item, { order: stack.indexOf(index) || undefined }));
  return patched(doc, { objects });
}

/** `range` with one end on `frame`, kept in order. The clip's last frame is stored as -1. */
export function withRangeEnd(range, end, frame, frameCount) {
  const other = Math.max(frameIndex(range[1 - end], frameCount), 0);
  const moved = end ? Math.max(frame, other) : Math.max(Math.min(frame, other), 0);
  return range.with(end, end && moved >= frameCount - 1 ? -1 : moved);
}

/** Turn a box track into a corner pin, or a corner pin into the nearest boxes. */
export function withOtherShape(doc, object, placement) {
  const { track, aspect, scene } = placement;
  const timing = (key) => patched({ frame: key.frame }, { ease: key.ease, sharp: key.sharp });
  if (track.kind === "box") {
    const corners = track.timed.map(({ frame, key }, index) => {
      const quad = track.quad(track.curve.values[index], aspect);
      return { ...timing(key), points: quad.map((point) => track.space.toStored(point, frame).map((v) => rounded(v))) };
    });
    return withObject(doc, object, { box: undefined, perspective: undefined, corners });
  }
  let angle = 0;
  const box = track.timed.map(({ key }) => {
    const [a, b, c, d] = key.points.map(([x, y]) => [x * scene.stretch[0], y * scene.stretch[1]]);
    const [across, down] = [subtract(mean([b, c]), mean([a, d])), distance(mean([c, d]), mean([a, b]))];
    angle = unwrap(direction(across), angle);
    const size = [Math.hypot(...across) / scene.stretch[0], down / scene.stretch[1]];
    return patched(timing(key), { ...storedBox(mean(key.points), size), angle: rounded(degrees(angle)) || undefined });
  });
  return withObject(doc, object, { corners: undefined, box });
}

/** The object with a height of `pixels` on `frame`, or with no key there for null. It starts on the ground. */
export function withHeight(doc, object, placement, frame, pixels) {
  const at = (key) => frameIndex(key.frame, placement.scene.frameCount);
  const keys = placement.item.heights ?? [];
  const [first] = placement.span;
  const heights = keys.filter((key) => at(key) !== frame);
  if (pixels !== null) {
    if (!keys.length && frame > first) heights.push({ frame: first, pixels: 0 });
    heights.push({ frame, ...keys.find((key) => at(key) === frame), pixels: rounded(pixels) });
  }
  return withObject(doc, object, { heights: heights.length ? heights.sort((a, b) => at(a) - at(b)) : undefined });
}

/** New pins at `points` of the reference. On a bent object they get keys that go along with the bend. */
export function withNewPins(doc, object, placement, points) {
  const [first, last] = placement.span;
  const isAnimated = placement.pins.some((pin) => pin.keys?.length);
  const poses = isAnimated ? Array.from({ length: last - first + 1 }, (_, at) => placement.pose(first + at)) : [];
  const added = points.map((exact) => {
    const point = exact.map((value) => rounded(value, 5));
    if (!poses.some((pose) => pose.isBent)) return { point };
    const path = poses.map(({ held, moved, aspect }) => bend(point, held, moved, aspect));
    const key = (at) => ({ frame: first + at, x: rounded(path[at][0], 5), y: rounded(path[at][1], 5) });
    return { point, keys: fewestKeys(path, NEW_PIN_TOLERANCE).map(key) };
  });
  return withObject(doc, object, { pins: [...placement.pins, ...added] });
}

export function withoutPin(doc, object, pin) {
  const pins = doc.objects[object].pins.toSpliced(pin, 1);
  return withObject(doc, object, { pins: pins.length ? pins : undefined });
}
