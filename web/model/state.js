// Everything that the editor shows. `text` is what the node saves, and only an edit changes it.

import { Channel } from "./channel.js";
import { pinColours } from "./colours.js";
import { readDocument } from "./document.js";
import { clamp } from "./geometry.js";
import { Scene } from "./placement.js";

const HISTORY_STEPS = 200;
const HISTORY_CHARACTERS = 50e6;
const DEFAULT_CANVAS = { width: 1280, height: 720 };
export const DEFAULT_LENGTH = 81;

/** Events: "change" when anything shown differs, "edit" when the user has changed `text`. */
export class EditorState extends EventTarget {
  tool = "select";
  isPlaying = false;
  isDragging = false;
  showsJson = false;
  showsHelp = false;
  stroke = null; // the freehand line being drawn, in frame pixels
  clip = null;
  guides = null;
  cutouts = [];
  hasMotionInput = false;
  lengthWithoutClip = DEFAULT_LENGTH;
  #frame = 0;
  #selection = { object: 0, pin: null, frames: [] };
  #saved; // {doc, problem} of `text`
  #draft = null; // the document in the middle of a drag
  #scene = null;
  #past = [];
  #future = [];

  constructor(starter) {
    super();
    this.starter = starter;
    this.load(starter);
  }

  set(changes = {}) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  /** Take a value from the host. */
  load(text) {
    if (text === this.text) return;
    [this.#past, this.#future] = [[], []];
    this.#show(text, readDocument(text));
  }

  #show(text, saved) {
    [this.#saved, this.#draft] = [saved, null];
    this.set({ text });
  }

  /** The same rule as the node's, in nodes/editor.py. */
  get passesMotionThrough() {
    if (!this.hasMotionInput || typeof this.text !== "string") return false;
    return !this.text.trim() || JSON.stringify(this.#saved.doc) === JSON.stringify(readDocument(this.starter).doc);
  }

  /** Null when there is nothing that may be edited. */
  get doc() {
    return this.passesMotionThrough ? null : (this.#draft ?? this.#saved.doc);
  }

  get problem() {
    return this.passesMotionThrough ? null : this.#saved.problem;
  }

  preview(doc) {
    this.#draft = doc;
    this.set();
  }

  discardPreview() {
    this.preview(null);
  }

  commit(doc = this.#draft) {
    const text = doc && JSON.stringify(doc);
    if (!doc || text === JSON.stringify(this.#saved.doc)) this.discardPreview();
    else this.commitText(text, { doc, problem: null });
  }

  commitText(text, saved = readDocument(text)) {
    if (text === this.text) return;
    this.#future = [];
    this.#past.push(this.text);
    const held = () => this.#past.reduce((total, step) => total + (step?.length ?? 0), 0);
    while (this.#past.length > HISTORY_STEPS || (this.#past.length > 1 && held() > HISTORY_CHARACTERS))
      this.#past.shift();
    this.#show(text, saved);
    this.dispatchEvent(new Event("edit"));
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.text);
    const text = from.pop();
    this.#show(text, readDocument(text));
    this.dispatchEvent(new Event("edit"));
  }

  /** A still picture is a backdrop, and does not say how long the motion is. */
  get hasTimedClip() {
    return this.clip?.frameCount > 1;
  }

  get frameCount() {
    return this.hasTimedClip ? this.clip.frameCount : this.lengthWithoutClip;
  }

  get frame() {
    return clamp(this.#frame, 0, this.frameCount - 1);
  }

  /** Edits go to the selected keys, or else to the playhead; so moving it lets go of the keys. */
  seek(frame) {
    this.#frame = clamp(Math.round(frame), 0, this.frameCount - 1);
    this.select({ frames: [] });
  }

  get scene() {
    const canvas = this.doc?.canvas ?? DEFAULT_CANVAS;
    const size = this.clip?.size ?? [canvas.width, canvas.height];
    const guides = this.guides?.frameCount === this.frameCount ? this.guides : null;
    const known = this.#scene;
    const isCurrent = known?.canvas === canvas && known.frameCount === this.frameCount && known.guides === guides;
    if (!isCurrent || String(known.size) !== String(size))
      this.#scene = new Scene(canvas, size, this.frameCount, guides);
    return this.#scene;
  }

  cutout(object) {
    return this.cutouts[this.doc.objects[object].reference ?? 0] ?? null;
  }

  aspect(reference) {
    return (this.cutouts[reference]?.aspect ?? 1) / (this.clip?.pixelAspect ?? 1);
  }

  placement(object = this.selection.object) {
    const item = this.doc.objects[object];
    return this.scene.place(item, this.aspect(item.reference ?? 0), object);
  }

  pinColours(object = this.selection.object) {
    return pinColours(this.doc.objects, object, this.cutouts);
  }

  /** {object, pin, frames}, less whatever an undo has taken away. */
  get selection() {
    const objects = this.doc?.objects ?? [{}];
    const object = Math.min(this.#selection.object, objects.length - 1);
    const { pin, frames } = this.#selection;
    return { object, pin: objects[object].pins?.[pin] ? pin : null, frames };
  }

  select(changes) {
    this.#selection = { ...this.selection, frames: [], ...changes };
    this.set();
  }

  channel({ object, pin } = this.selection) {
    return new Channel(this.doc, object, pin, this.placement(object));
  }

  get selectedKeys() {
    const { track } = this.channel();
    return this.selection.frames.filter((frame) => track.keyAt(frame));
  }

  /** The frames of the selected keys, or else of the key under the playhead. */
  get activeKeys() {
    const selected = this.selectedKeys;
    return selected.length || !this.channel().track.keyAt(this.frame) ? selected : [this.frame];
  }
}
