// Keeps the editor's clip, cut-outs and guides in step with what is wired into the node.
// The node's properties remember the last run by name only: the pictures stay in the server's temp folder.

import { MAX_FRAMES, MAX_OBJECTS } from "../model/document.js";
import { DEFAULT_LENGTH } from "../model/state.js";
import { getJson, postJson, runInputs, withPicture } from "./server.js";
import { directClip, directCutouts, groundSettings, isWired, signature } from "./upstream.js";

/** Loads again when its request changes, and drops an answer that a newer request has overtaken. */
class Feed {
  notice = null;
  #request;

  constructor(state, field, empty) {
    Object.assign(this, { state, field, empty });
  }

  forget() {
    this.#request = undefined;
  }

  async follow(inputs, load, waiting = null) {
    const text = JSON.stringify(inputs);
    if (text === this.#request?.text) return;
    const request = (this.#request = { text });
    this.notice = waiting && { text: waiting };
    this.state.set();
    const { value, note, error } = await load().catch((error) => ({ error }));
    if (request !== this.#request) return;
    this.notice = error ? { text: error.message, isError: true } : note && { text: note };
    this.state.set({ [this.field]: value ?? this.empty });
  }
}

async function loadClip({ wired, direct, saved }) {
  if (wired === null) return { note: "Wire a clip into “video” to draw over it." };
  if (direct) return { value: await getJson("/clip", direct) };
  const value = saved && (await getJson(`/clips/${saved.id}`).catch(() => null));
  if (!value) return { note: "Press Run upstream to see the clip." };
  return { value, note: saved.signature !== wired && "The clip may have changed. Press Run upstream." };
}

async function loadCutouts({ wired, direct, saved }) {
  if (wired === null) return {};
  const ran = Array.isArray(saved?.cutouts) && (await Promise.all(saved.cutouts.map(withPicture)).catch(() => null));
  if (ran && saved.signature === wired) return { value: ran };
  if (direct) {
    const value = await Promise.all(direct.map(async (query) => withPicture(await getJson("/cutout", query))));
    return {
      value,
      note:
        value.some((cutout, index) => cutout.provisional && !direct[index].whole) &&
        "This is the whole picture. Press Run upstream for the cut-out.",
    };
  }
  return ran
    ? { value: ran, note: "The reference may have changed. Press Run upstream." }
    : { note: "Press Run upstream to see the cut-out." };
}

async function loadGuides(asked, motion) {
  if (!asked) return {};
  const { id, aspects, ground } = asked;
  return postJson(`/clips/${id}/guides`, { motion, aspects, ...ground }).then(
    (value) => ({ value }),
    ({ message }) => ({ note: `${message} Press Run upstream to see objects follow the scene.` }),
  );
}

export class Sources {
  isRunning = false;
  #runProblem = null;
  #feeds;

  constructor(node, state, onSaved) {
    Object.assign(this, { node, state, onSaved });
    this.#feeds = {
      clip: new Feed(state, "clip", null),
      cutouts: new Feed(state, "cutouts", []),
      guides: new Feed(state, "guides", null),
    };
  }

  get #saved() {
    return this.node.properties.preview ?? {};
  }

  #save(changes) {
    this.node.properties.preview = { ...this.#saved, ...changes };
    this.onSaved();
    this.sync();
  }

  get #needsCamera() {
    return Boolean(this.state.doc?.objects.some((item) => item.follow));
  }

  get canRun() {
    return !this.isRunning && (isWired(this.node, "video") || isWired(this.node, "reference"));
  }

  get notices() {
    if (this.isRunning) return [{ text: "Running the nodes upstream…" }];
    const dismiss = ["Dismiss", () => this.#report(null)];
    const failure = this.#runProblem && { text: this.#runProblem, isError: true, actions: [dismiss] };
    return [failure, ...Object.values(this.#feeds).map((feed) => feed.notice)];
  }

  #report(problem) {
    this.#runProblem = problem;
    this.state.set();
  }

  /** Cheap when nothing has changed. The host has no event for a change to a widget upstream, so this is polled. */
  sync() {
    const { node, state } = this;
    const { length, video, reference } = this.#saved;
    const hasMotionInput = isWired(node, "motion");
    const lengthWithoutClip = Number.isInteger(length) && length > 1 && length <= MAX_FRAMES ? length : DEFAULT_LENGTH;
    if (hasMotionInput !== state.hasMotionInput || lengthWithoutClip !== state.lengthWithoutClip) {
      state.set({ hasMotionInput, lengthWithoutClip });
    }
    const clip = { wired: signature(node, "video"), direct: directClip(node), saved: video };
    const cutouts = { wired: signature(node, "reference"), direct: directCutouts(node), saved: reference };
    this.#feeds.clip.follow(clip, () => loadClip(clip));
    this.#feeds.cutouts.follow(cutouts, () => loadCutouts(cutouts));
    if (!state.isDragging) this.#syncGuides();
  }

  /** The surface that an object follows depends on where it stands, so each edit asks again. */
  #syncGuides() {
    const { doc, text, clip, hasTimedClip, guides } = this.state;
    const isNeeded = hasTimedClip && doc?.objects.some((item) => item.follow || item.perspective);
    const references = isNeeded ? Math.max(...doc.objects.map((item) => item.reference ?? 0)) + 1 : 0;
    const aspects = Array.from({ length: Math.min(references, MAX_OBJECTS) }, (_, index) => this.state.aspect(index));
    const asked = isNeeded ? { id: clip.id, text, aspects, ground: groundSettings(this.node) } : null;
    this.#feeds.guides.follow(asked, () => loadGuides(asked, doc), asked && !guides && "Reading the footage…");
  }

  /** For when the server has restarted, or a file has changed under the same name. */
  reload() {
    for (const feed of Object.values(this.#feeds)) feed.forget();
  }

  setLength(length) {
    this.#save({ length });
  }

  runUpstream() {
    return this.#run(["video", "reference"]);
  }

  copyMotion() {
    return this.#run(["video", "reference", "motion"]);
  }

  async #run(names) {
    const { node, state } = this;
    const [video, reference] = [signature(node, "video"), signature(node, "reference")];
    this.isRunning = true;
    this.#report(null);
    try {
      const { clip, cutouts, document, problem } = await runInputs(node, names, this.#needsCamera);
      if (!node.graph) return;
      if (document) state.commitText(document[0]);
      this.reload();
      this.#save({
        video: clip && { signature: video, id: clip[0].id },
        reference: cutouts && { signature: reference, cutouts },
      });
      this.#report(problem);
    } catch (error) {
      this.#report(error.message);
    } finally {
      this.isRunning = false;
    }
  }
}
