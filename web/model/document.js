// Reading the motion document. Only what drawing needs is checked; Python has the last word when the prompt runs.

export const VERSION = 2;
export const MAX_OBJECTS = 32;
export const MAX_PINS = 256;
export const MAX_FRAMES = 1_000_000;

const check = (what, test) => (value, place) => {
  if (!test(value)) throw new Error(`${place} should be ${what}.`);
};
const optional = (inner) => (value, place) => value === undefined || inner(value, place);
const nullable = (inner) => (value, place) => value == null || inner(value, place);
const oneOf = (...choices) => check(choices.join(" or "), (value) => choices.includes(value));

const listOf =
  (inner, size = null) =>
  (value, place) => {
    check(size ? `a list of ${size}` : "a list", (list) => Array.isArray(list) && (!size || list.length === size))(
      value,
      place,
    );
    value.forEach((entry, index) => inner(entry, `${place}[${index}]`));
  };

const record =
  (fields, ...rules) =>
  (value, place) => {
    check("an object", (entry) => entry && typeof entry === "object" && !Array.isArray(entry))(value, place);
    for (const name in fields) fields[name](value[name], `${place}.${name}`);
    for (const rule of rules) rule(value, place);
  };

const number = check("a number within a million of 0", (value) => typeof value === "number" && Math.abs(value) <= 1e6);
const size = check("a number above 0", (value) => Number.isFinite(value) && value > 0);
const frame = check("a frame number", (value) => Number.isInteger(value) && Math.abs(value) <= MAX_FRAMES);
const whole = optional(check("a whole number", Number.isInteger));
const flag = optional(oneOf(true, false));
const point = listOf(number, 2);
const range = listOf(frame, 2);

const key = { frame, ease: optional(oneOf("linear", "ease", "hold")), sharp: flag };
const pathKey = { ...key, x: number, y: number, handle_in: nullable(point), handle_out: nullable(point) };

const pin = record(
  {
    point: nullable(point),
    space: optional(oneOf("object", "canvas")),
    keys: optional(listOf(record(pathKey))),
    hidden: optional(listOf(range)),
    constant_speed: flag,
  },
  check("given a point or a key", (value) => value.point || value.keys?.length),
);

const movingObject = record(
  {
    name: optional(check("text", (value) => typeof value === "string")),
    reference: whole,
    range: optional(range),
    hidden: optional(listOf(range)),
    order: whole,
    mirror: flag,
    follow: flag,
    on_surface: flag,
    stance: optional(oneOf("stands", "flies", "worn")),
    waterline: optional(number),
    perspective: flag,
    constant_speed: flag,
    box: optional(listOf(record({ ...pathKey, width: size, height: size, angle: optional(number) }))),
    corners: optional(listOf(record({ ...key, points: listOf(point, 4) }))),
    heights: optional(listOf(record({ ...key, pixels: number }))),
    pins: optional(listOf(pin)),
  },
  check("given keys in either box or corners", (value) => !value.box?.length !== !value.corners?.length),
);

const motion = record(
  { version: oneOf(VERSION), canvas: record({ width: size, height: size }), objects: listOf(movingObject) },
  check("given an object", (value) => value.objects.length),
);

/** {doc} or, for text that cannot be shown, {problem}. */
export function readDocument(text) {
  try {
    if (typeof text !== "string") throw new Error("It is not text.");
    if (!text.trim()) throw new Error("It is empty.");
    const doc = JSON.parse(text);
    if (doc?.version > VERSION) {
      throw new Error(`It is version ${doc.version}; this release reads up to ${VERSION}. Update VideoAnydoor.`);
    }
    if (doc?.version === 1) doc.version = VERSION; // version 2 only added fields
    motion(doc, "document");
    return { doc, problem: null };
  } catch (error) {
    return { doc: null, problem: error.message };
  }
}

export const objectName = (item) => item.name ?? "object";

// Edits copy only the path to what changed, so every other field survives, known or not.

/** A copy of `target` with `changes`. One that is undefined removes its field, which restores the default. */
export function patched(target, changes) {
  const copy = { ...target, ...changes };
  for (const name in changes) if (changes[name] === undefined) delete copy[name];
  return copy;
}

export const withObject = (doc, object, changes) =>
  patched(doc, { objects: doc.objects.with(object, patched(doc.objects[object], changes)) });

export function withPin(doc, object, pin, changes) {
  const { pins } = doc.objects[object];
  return withObject(doc, object, { pins: pins.with(pin, patched(pins[pin], changes)) });
}
