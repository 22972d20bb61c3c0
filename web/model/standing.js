// An object's size on the ground, as in videoanydoor_core/motion/placement.py.

import { add, clamp, distance, mean, subtract, times } from "./geometry.js";

const [SMALLEST, LARGEST] = [0.01, 100];

const heightOf = (box) => distance(box[3], box[0]);

/** The side of a square with the quad's area. */
export function sizeOf([a, b, c, d]) {
  const [first, second] = [subtract(c, a), subtract(d, b)];
  return Math.sqrt(Math.abs(first[0] * second[1] - first[1] * second[0]) / 2);
}

/** `box` scaled about its base, to the size that `first` would have there. */
export function inPerspective(box, first, horizon, waterline) {
  const baseOf = (quad) => add(mean(quad), [0, heightOf(quad) * (0.5 - waterline)]);
  const nearness = ([x, y]) => horizon[0] * x + horizon[1] * y + horizon[2];
  const [base, start] = [baseOf(box), nearness(baseOf(first))];
  if (start <= 0) return box;
  const scale = (clamp(nearness(base) / start, SMALLEST, LARGEST) * heightOf(first)) / heightOf(box);
  return box.map((corner) => add(base, times(subtract(corner, base), scale)));
}
