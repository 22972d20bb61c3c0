// What buttons, fields and keys do. Each is one undo step.

import { frameIndex } from "../model/curves.js";
import { MAX_PINS, withObject } from "../model/document.js";
import { distance } from "../model/geometry.js";
import * as objects from "../model/objects.js";
import { WHOLE_CLIP } from "../model/placement.js";

const SIMPLIFY_TOLERANCE = 1; // frame pixels
const SAME_PIN = 0.03; // of the cut-out

export function createCommands(state) {
  const selected = () => state.selection.object;
  const hidden = () => state.channel().owner.hidden ?? [];
  const setHidden = (ranges) => state.commit(state.channel().withOwner({ hidden: ranges.length ? ranges : undefined }));
  const setActiveKeys = (changes) => commitRoved(state.channel().edited(state.activeKeys, () => changes));

  function commitRoved(doc) {
    state.preview(doc);
    commands.rove();
    state.commit();
  }

  function commitNewObject(doc) {
    state.commit(doc);
    state.select({ object: doc.objects.length - 1, pin: null });
  }

  const commands = {
    /** The selected keys' frames, or else the playhead's. */
    editedFrames: () => (state.selectedKeys.length ? state.selectedKeys : [state.frame]),

    /** At a constant speed, an edit to the path changes when its keys are reached. The selection goes with them. */
    rove() {
      const channel = state.channel();
      const doc = channel.roved();
      if (doc === channel.doc) return;
      const chosen = state.selectedKeys.map((frame) => channel.track.indexAt(frame));
      state.preview(doc);
      state.select({ frames: chosen.map((index) => state.channel().track.frames[index]) });
    },

    addObject: () => commitNewObject(objects.withNewObject(state.doc, state.cutouts.length)),
    duplicateObject: () => commitNewObject(objects.withCopy(state.doc, selected())),
    restack: (step) => state.commit(objects.restacked(state.doc, selected(), step)),
    setObject: (changes) => state.commit(withObject(state.doc, selected(), changes)),
    setHeight: (pixels) =>
      state.commit(objects.withHeight(state.doc, selected(), state.placement(), state.frame, pixels)),
    switchShape: () => state.commit(objects.withOtherShape(state.doc, selected(), state.placement())),

    deleteObject() {
      if (state.doc.objects.length === 1) return;
      state.commit(objects.withoutObject(state.doc, selected()));
      state.select({ pin: null });
    },

    setRangeEnd(end, frame) {
      const range = state.placement().item.range ?? WHOLE_CLIP;
      commands.setObject({ range: objects.withRangeEnd(range, end, frame, state.frameCount) });
    },

    addKey(frame) {
      state.seek(frame);
      state.commit(state.channel().edited([frame], () => ({})));
      state.select({ frames: [frame] });
    },

    toggleKey() {
      if (state.channel().track.keyAt(state.frame)) commitRoved(state.channel().without([state.frame]));
      else commands.addKey(state.frame);
    },

    goToKey(step) {
      const { frames } = state.channel().track;
      const next =
        step > 0 ? frames.find((frame) => frame > state.frame) : frames.findLast((frame) => frame < state.frame);
      if (next !== undefined) state.seek(next);
    },

    selectAllKeys: () => state.select({ frames: state.channel().track.frames }),
    deleteKeys: () => commitRoved(state.channel().without(state.activeKeys)),
    setKeyValues: (changes) => commitRoved(state.channel().edited(commands.editedFrames(), () => changes)),
    setEase: (ease) => setActiveKeys({ ease: ease === "linear" ? undefined : ease }),
    setSharp: (isSharp) => setActiveKeys({ sharp: isSharp || undefined, handle_in: undefined, handle_out: undefined }),
    setConstantSpeed: (isOn) => commitRoved(state.channel().withOwner({ constant_speed: isOn || undefined })),
    simplify: () => state.commit(state.channel().simplified(SIMPLIFY_TOLERANCE)),
    nudge: (offset) => commitRoved(state.channel().moved(commands.editedFrames(), offset, state.frame)),

    /** Returns whether there was room for them. */
    addPins(points) {
      const placement = state.placement();
      if (!points.length || placement.pins.length + points.length > MAX_PINS) return false;
      state.commit(objects.withNewPins(state.doc, selected(), placement, points));
      state.select({ pin: points.length === 1 ? placement.pins.length : null });
      return true;
    },

    proposePins() {
      const isFree = (point) => state.placement().pinPoints.every((held) => distance(held, point) > SAME_PIN);
      commands.addPins(state.cutout(selected()).pins.filter(isFree));
    },

    deletePin() {
      state.commit(objects.withoutPin(state.doc, selected(), state.selection.pin));
      state.select({ pin: null });
    },

    /** From the playhead to the next hidden spell, or to the end. */
    hidePin() {
      const starts = hidden().map(([first]) => frameIndex(first, state.frameCount));
      const next = Math.min(...starts.filter((first) => first > state.frame));
      if (!starts.includes(state.frame)) setHidden([...hidden(), [state.frame, next < Infinity ? next - 1 : -1]]);
    },

    unhide: (spell) => setHidden(hidden().toSpliced(spell, 1)),
    setHiddenEnd: (spell, end, frame) =>
      setHidden(hidden().with(spell, objects.withRangeEnd(hidden()[spell], end, frame, state.frameCount))),

    deleteSelection() {
      // Keys that are already gone stay selected, so that a second press does not take the whole object.
      if (state.selection.frames.length) commitRoved(state.channel().without(state.selectedKeys));
      else if (state.selection.pin !== null) commands.deletePin();
      else commands.deleteObject();
    },
  };
  return commands;
}
