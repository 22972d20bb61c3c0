// What the pointer does on the stage.

import { bend } from "../model/bend.js";
import { contains, degrees, direction, project, subtract } from "../model/geometry.js";
import { backToFront } from "../model/placement.js";
import { keyHandles, selectedHandles } from "../view/handles.js";
import { cornerPinning, resizing, rotating } from "./box.js";
import { nearest, reachOf, watchPointer, wheelZoom } from "./pointer.js";

const DRAW_TOLERANCE = 2; // view pixels
const RESIZE_CURSORS = ["ew-resize", "nwse-resize", "ns-resize", "nesw-resize"];

export function watchStage(stage, state, commands) {
  const { canvas } = stage.surface;

  /** The selection's handles come first, so choosing a row in the timeline reaches what another path covers. */
  function pick(point, event) {
    const { toView } = stage;
    const { frame, selection } = state;
    const reach = reachOf(event);
    const handicap = ({ type, pin, isChosen, frame: keyFrame }) => {
      if (type === "pin") return pin === selection.pin ? -3 : -1;
      return isChosen && keyFrame !== frame ? -4 : keyFrame === frame ? -2 : 0;
    };
    const own = nearest(selectedHandles(state, toView), point, reach, handicap);
    if (own) return own;
    const others = backToFront(state.doc.objects).filter((object) => object !== selection.object);
    const keys = others.flatMap((object) => keyHandles(state.channel({ object, pin: null }), frame, toView));
    const shown = others.filter((object) => state.placement(object).isActive(frame)).reverse();
    const shapes = (placement) => [placement.outline(frame), placement.quad(frame)];
    const isUnder = (object) => shapes(state.placement(object)).some((quad) => contains(quad, stage.toFrame(point)));
    const object = [selection.object, ...shown].find(isUnder);
    return nearest(keys, point, reach) ?? (object === undefined ? null : { type: "body", object, pin: null });
  }

  function panning(start) {
    let previous = start;
    const move = (point) => {
      stage.panBy(subtract(point, previous));
      previous = point;
    };
    return { move, click: () => state.select({ pin: null }) };
  }

  function drawing(start) {
    const stroke = [stage.toFrame(start)];
    return {
      move(point, event) {
        const passed =
          event
            .getCoalescedEvents?.()
            .slice(0, -1)
            .map((each) => stage.surface.locate(each)) ?? [];
        stroke.push(...[...passed, point].map((each) => stage.toFrame(each)));
        state.set({ stroke });
      },
      end() {
        state.preview(state.channel().drawn(stroke, state.frame, DRAW_TOLERANCE / stage.scale));
        state.set({ stroke: null, tool: "select" });
        state.select({ frames: [] });
      },
      cancel: () => state.set({ stroke: null }),
    };
  }

  /** Add a pin on the point of the reference that shows at `point`, if any does. */
  function pinAt(point) {
    const { fromFrame, held, moved, aspect, isBent } = state.placement().pose(state.frame);
    const shown = project(fromFrame, stage.toFrame(point));
    const source = isBent ? bend(shown, moved, held, aspect) : shown;
    if (!source.every((fraction) => fraction >= 0 && fraction <= 1) || !commands.addPins([source])) return null;
    return { type: "pin", ...state.selection };
  }

  function editFor(handle, channel, frames, start, isPulling) {
    const { frame } = state;
    if (handle.type === "size") return resizing(channel, frame, handle.side, start);
    if (handle.type === "rotate") return rotating(channel, frame, start);
    if (handle.type === "corner") return cornerPinning(channel, frame, handle.corner, start);
    if (handle.type === "tangent" || isPulling) {
      const side = handle.side ?? Number(handle.frame !== channel.track.frames.at(-1));
      return (point, { altKey }) => channel.withHandle(handle.frame, side, point, frame, altKey && !isPulling);
    }
    return (point, { shiftKey }) => {
      const offset = subtract(point, start);
      if (shiftKey) offset[Number(Math.abs(offset[0]) > Math.abs(offset[1]))] = 0;
      return channel.moved(frames, offset, frame);
    };
  }

  function dragging(handle, start, { altKey }) {
    const { object, pin, type } = handle;
    const isSameTrack = object === state.selection.object && pin === state.selection.pin;
    const chosen = isSameTrack ? state.selectedKeys : [];
    const keyFrame = handle.frame ?? state.frame;
    const movesTogether = ["key", "body", "pin"].includes(type) && chosen.includes(keyFrame);
    const frames = movesTogether ? chosen : [keyFrame];
    state.select({ object, pin, frames: handle.frame === undefined ? [] : frames });
    const channel = state.channel();
    const isPulling = altKey && type === "key" && channel.track.kind !== "corners";
    const edit = editFor(handle, channel, frames, stage.toFrame(start), isPulling);
    return {
      move(point, event) {
        state.preview(edit(stage.toFrame(point), event));
        state.select({ frames });
      },
      end: commands.rove,
      click() {
        if (type !== "key") return;
        state.seek(keyFrame);
        state.select({ frames: [keyFrame] });
      },
    };
  }

  function begin(point, event) {
    if (event.button === 1 || !state.doc) return { move: panning(point).move };
    state.set({ isPlaying: false });
    if (state.tool === "draw") return drawing(point);
    const picked = pick(point, event);
    const handle = state.tool === "pin" && picked?.type !== "pin" ? (pinAt(point) ?? picked) : picked;
    return handle ? dragging(handle, point, event) : panning(point);
  }

  function hover(point, event) {
    if (!state.doc) return "grab";
    if (state.tool === "draw") return "crosshair";
    const handle = pick(point, event);
    if (!handle) return "grab";
    if (state.tool === "pin" && handle.type !== "pin") return "crosshair";
    if (handle.type !== "size") return handle.type === "body" ? "move" : "pointer";
    return RESIZE_CURSORS[(Math.round(degrees(direction(subtract(handle.at, handle.centre))) / 45) + 4) % 4];
  }

  canvas.addEventListener("dblclick", (event) => {
    if (!state.doc || state.tool !== "select") return;
    const point = stage.surface.locate(event);
    const handle = pick(point, event);
    if (handle?.type === "tangent") return commands.setKeyValues({ handle_in: undefined, handle_out: undefined });
    if (handle && handle.type !== "body") return;
    const channel = state.channel();
    const [{ track }, { toView }, lens] = [channel, stage, channel.lens(state.frame)];
    const dots = Array.from({ length: state.frameCount }, (_, frame) => ({
      frame,
      at: project(toView, project(lens, track.position(track.curve.at(frame)))),
    }));
    const dot = nearest(dots, point, 2 * reachOf(event));
    if (dot) commands.addKey(dot.frame);
  });

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    stage.zoomAbout(stage.surface.locate(event), wheelZoom(event));
  });

  function pinch(centre, factor, offset) {
    stage.panBy(offset);
    stage.zoomAbout(centre, factor);
  }

  return watchPointer(stage.surface, state, { begin, hover, pinch });
}
