// What can be told about the editor's inputs by reading the graph, with nothing run.

const ALWAYS = 0; // a node's mode when it is neither muted nor bypassed
const SET_GROUND = "VideoAnydoorSetGround";
const KEEP_WHOLE = "keep the whole picture";

const widgetValue = (node, name) => node.widgets?.find((widget) => widget.name === name)?.value;

function linkInto(node, name) {
  const slot = node.findInputSlot(name);
  return slot < 0 || !node.graph ? null : node.getInputLink(slot);
}

export const isWired = (node, name) => Boolean(linkInto(node, name));

/** {node, slot} of what feeds an input, past any reroutes; null if that is nothing that will run as it stands. */
function origin(node, name) {
  const passed = new Set();
  for (let link = linkInto(node, name); link && !passed.has(link);) {
    passed.add(link);
    const source = node.graph.getNodeById(link.origin_id);
    if (source?.type !== "Reroute") return source?.mode === ALWAYS ? { node: source, slot: link.origin_slot } : null;
    link = source.getInputLink(0);
  }
  return null;
}

function loadedFile(source, type, widget) {
  const isLoader = source?.node.type === type && source.slot === 0 && !isWired(source.node, widget);
  return (isLoader && widgetValue(source.node, widget)) || null;
}

/** {file, kind} when `video` comes straight from a loader. */
export function directClip(editor) {
  let source = origin(editor, "video");
  if (source?.node.type === "GetVideoComponents") source = origin(source.node, "video");
  const [video, picture] = [loadedFile(source, "LoadVideo", "file"), loadedFile(source, "LoadImage", "image")];
  return video ? { file: video, kind: "video" } : picture && { file: picture, kind: "picture" };
}

/** [{file, masked, whole, polarity}] when every reference is a Load Image through Prepare Reference. */
export function directCutouts(editor) {
  const chain = [];
  const passed = new Set();
  for (let [node, input] = [editor, "reference"]; isWired(node, input); input = "previous") {
    node = origin(node, input)?.node;
    if (node?.type !== "VideoAnydoorPrepareReference" || passed.has(node)) return null;
    passed.add(node);
    const image = origin(node, "image");
    const file = loadedFile(image, "LoadImage", "image");
    if (!file) return null;
    const masked = origin(node, "mask")?.node === image.node;
    const whole = (masked || !isWired(node, "mask")) && widgetValue(node, "without_mask") === KEEP_WHOLE;
    chain.unshift({ file, masked, whole, polarity: widgetValue(node, "mask_polarity") ?? "auto" });
  }
  return chain;
}

/** {horizon, field_of_view} of the graph's Set Ground node. With several, there is no telling which is meant. */
export function groundSettings(editor) {
  const found = (editor.graph?.nodes ?? []).filter(({ type, mode }) => type === SET_GROUND && mode === ALWAYS);
  if (found.length !== 1) return {};
  const value = (name) => (isWired(found[0], name) ? null : widgetValue(found[0], name));
  return { horizon: value("set_horizon") ? value("horizon") : null, field_of_view: value("field_of_view") || null };
}

/** A number that changes when anything upstream of an input does; null when it is not wired. */
export function signature(editor, name) {
  if (!isWired(editor, name)) return null;
  const order = new Map(); // by visit rather than by id, so that a pasted copy has the same signature
  const describe = (link) => {
    const node = link && editor.graph.getNodeById(link.origin_id);
    if (!node) return "";
    if (order.has(node)) return `${order.get(node)}.${link.origin_slot}`;
    order.set(node, order.size);
    const settings = (node.widgets ?? []).filter(
      (widget) => widget.serialize !== false && typeof widget.value !== "object",
    );
    const inputs = (node.inputs ?? []).map((_, slot) => describe(node.getInputLink(slot))).filter(Boolean);
    return `${node.type}.${link.origin_slot}(${node.mode};${settings.map((widget) => widget.value)};${inputs})`;
  };
  const text = describe(linkInto(editor, name));
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash;
}
