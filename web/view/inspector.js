// The side panel: the selected object, its keys and its pins, as fields.

import { frameIndex } from "../model/curves.js";
import { MAX_FRAMES, MAX_OBJECTS, objectName } from "../model/document.js";
import { WHOLE_CLIP } from "../model/placement.js";
import { Panel, h } from "./dom.js";

const EASES = {
  linear: ["Linear", "An even pace to the next key"],
  ease: ["Ease", "Start slowly, and slow down into the next key"],
  hold: ["Hold", "Stay still, then jump to the next key"],
};

const STANCES = [
  ["stands", "Stands"],
  ["flies", "Flies"],
  ["worn", "Worn"],
];
const MOST_WATERLINE = 90; // per cent

const row = (...children) => h("div.row", {}, ...children);
const section = (title, tools, ...children) =>
  h("section", {}, h("header", {}, title, h("span.gap"), tools), ...children);

export function inspector(state, commands, referenceElement) {
  const shape = () => {
    if (!state.doc) return null;
    const { object, pin, track, owner } = state.channel();
    return [
      object,
      pin,
      track.kind,
      state.placement().track.kind,
      owner.hidden?.length,
      state.cutouts.length,
      state.placement().item.reference,
    ];
  };
  const build = (ui) => {
    if (!state.doc) return [];
    const parts = [ui, state, commands];
    return [
      objectSection(...parts),
      keySection(...parts),
      groundSection(...parts),
      pinSection(...parts, referenceElement),
    ];
  };
  return new Panel(h("div.inspector"), shape, build);
}

function rangeFields(ui, state, labels, read, write) {
  const limits = { min: 0, max: MAX_FRAMES, whole: true };
  return labels.map((label, end) =>
    ui.number(
      label,
      () => frameIndex(read()[end], state.frameCount),
      (frame) => write(end, frame),
      limits,
    ),
  );
}

function objectSection(ui, state, commands) {
  const item = () => state.placement().item;
  const hasRoom = () => state.doc.objects.length < MAX_OBJECTS;
  const hasOthers = () => state.doc.objects.length > 1;
  const flag = (label, hint, name) =>
    ui.toggle(
      label,
      hint,
      () => item()[name],
      (on) => commands.setObject({ [name]: on || undefined }),
    );
  const references = [...new Set([...state.cutouts.keys(), 0, item().reference ?? 0])].sort((a, b) => a - b);
  return section(
    "Object",
    [
      ui.button({ label: "Add an object", glyph: "plus", run: commands.addObject, enabled: hasRoom }),
      ui.button({ label: "Duplicate", glyph: "copy", run: commands.duplicateObject, enabled: hasRoom }),
      ui.button({ label: "Bring forward", glyph: "up", run: () => commands.restack(1), enabled: hasOthers }),
      ui.button({ label: "Send backward", glyph: "down", run: () => commands.restack(-1), enabled: hasOthers }),
      ui.button({ label: "Delete the object", glyph: "bin", run: commands.deleteObject, enabled: hasOthers }),
    ],
    row(
      ui.text(
        "Name",
        () => objectName(item()),
        (name) => commands.setObject({ name }),
      ),
      ui.choice(
        "Reference",
        references.map((index) => [index, String(index)]),
        () => item().reference ?? 0,
        (index) => commands.setObject({ reference: Number(index) || undefined }),
      ),
    ),
    row(rangeFields(ui, state, ["From", "To"], () => item().range ?? WHOLE_CLIP, commands.setRangeEnd)),
    row(
      flag("Mirror", "Flip the cut-out left to right", "mirror"),
      flag("Follow", "Fix the keys to the surface under the object as the camera moves", "follow"),
      flag("Surface", "It lies on a surface, as a logo does, and takes its shading", "on_surface"),
    ),
    row(
      ui.toggle(
        "Corner pin",
        "Move each corner freely, for perspective",
        () => !item().box?.length,
        commands.switchShape,
      ),
    ),
  );
}

function groundSection(ui, state, commands) {
  const item = () => state.placement().item;
  const hasHeightKey = () => state.placement().heights.some(({ frame }) => frame === state.frame);
  return section(
    "Ground",
    [
      ui.button({
        label: "Delete the lift's key on this frame",
        glyph: "bin",
        run: () => commands.setHeight(null),
        enabled: hasHeightKey,
      }),
    ],
    row(
      ui.choice(
        "Stance",
        STANCES,
        () => item().stance ?? "stands",
        (stance) => commands.setObject({ stance: stance === "stands" ? undefined : stance }),
      ),
      item().box?.length &&
        ui.toggle(
          "Perspective",
          "After the first key, take the size from the place on the ground",
          () => item().perspective,
          (on) => commands.setObject({ perspective: on || undefined }),
        ),
    ),
    row(
      ui.number(
        "Lift",
        () => state.placement().lift(state.frame),
        (pixels) => commands.setHeight(pixels / state.scene.stretch[1]),
        { min: 0 },
      ),
      ui.number(
        "Waterline %",
        () => (item().waterline ?? 0) * 100,
        (share) => commands.setObject({ waterline: share / 100 || undefined }),
        { min: 0, max: MOST_WATERLINE },
      ),
    ),
  );
}

function boxFields(ui, state, commands) {
  const field = (label, name, axis, limits) => {
    const stretch = () => state.scene.stretch[axis] ?? 1;
    const read = () => (state.channel().track.storedAt(commands.editedFrames()[0])[name] ?? 0) * stretch();
    return ui.number(label, read, (value) => commands.setKeyValues({ [name]: value / stretch() }), limits);
  };
  return [
    row(field("X", "x", 0), field("Y", "y", 1), field("Angle", "angle")),
    row(field("Width", "width", 0, { min: 1 }), field("Height", "height", 1, { min: 1 })),
  ];
}

function keySection(ui, state, commands) {
  const { kind } = state.channel().track;
  const keys = () => {
    const { track } = state.channel();
    return state.activeKeys.map((frame) => track.keyAt(frame));
  };
  const all = (test) => keys().length > 0 && keys().every(test);
  const enabled = () => state.activeKeys.length > 0;
  const title = () => {
    const frames = state.activeKeys;
    if (frames.length > 1) return `${frames.length} keys`;
    return frames.length ? `Key on frame ${frames[0]}` : `No key on frame ${state.frame}`;
  };
  const eases = Object.entries(EASES).map(([ease, [text, hint]]) => {
    const pressed = () => all((key) => (key.ease ?? "linear") === ease);
    return ui.button({ text, hint, enabled, pressed, run: () => commands.setEase(ease) });
  });
  const isSharp = () => all((key) => key.sharp);
  return section(
    ui.bind(h("span"), () => ({ textContent: title() })),
    [ui.button({ label: "Delete the key", glyph: "bin", run: commands.deleteKeys, enabled })],
    kind === "box" && boxFields(ui, state, commands),
    row(
      h("div.segments", {}, eases),
      ui.button({
        text: "Sharp",
        hint: "Turn a corner at this key",
        enabled,
        pressed: isSharp,
        run: () => commands.setSharp(!isSharp()),
      }),
    ),
    row(
      kind !== "corners" &&
        ui.toggle(
          "Constant speed",
          "One speed from the first key to the last",
          () => state.channel().owner.constant_speed,
          commands.setConstantSpeed,
        ),
      ui.button({
        text: "Simplify",
        hint: "Drop the keys that the path does not need",
        run: commands.simplify,
        enabled: () => state.channel().track.keys.length > 2,
      }),
    ),
  );
}

function pinSection(ui, state, commands, referenceElement) {
  const { object, pin } = state.selection;
  const hidden = () => state.channel().owner.hidden ?? [];
  const spells = (pin === null ? [] : hidden()).map((_, spell) =>
    row(
      rangeFields(
        ui,
        state,
        ["Hidden", "Until"],
        () => hidden()[spell],
        (end, frame) => commands.setHiddenEnd(spell, end, frame),
      ),
      ui.button({ label: "Show the pin again", glyph: "close", run: () => commands.unhide(spell) }),
    ),
  );
  return section(
    pin === null ? "Pins" : `Pin ${pin + 1}`,
    [
      pin !== null && ui.button({ text: "Hide", hint: "Hide the pin from this frame on", run: commands.hidePin }),
      ui.button({
        text: "Propose",
        hint: "Add 8 well-spread pins",
        run: commands.proposePins,
        enabled: () => state.cutout(object),
      }),
      ui.button({ label: "Delete the pin", glyph: "bin", run: commands.deletePin, enabled: () => pin !== null }),
    ],
    spells,
    referenceElement,
  );
}
