// Shows what a run reports on the node that reported it: `ui.text` as plain text, and `ui.files` as download links.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { h } from "./view/dom.js";

const WIDGET = "videoanydoor_result";
const LINE_HEIGHT = 16; // as in results.css
const CHARACTER_WIDTH = 7;
const PADDING = 14;
const MARGIN = 6;
const MOST_LINES = 14;

/** Inside a subgraph, a node's id in a prompt comes after those of the nodes that hold it. */
function nodeAt(promptId) {
  const ids = String(promptId).split(":");
  const holder = ids.slice(0, -1).reduce((graph, id) => graph?.getNodeById(id)?.subgraph, app.rootGraph);
  return holder?.getNodeById(ids.at(-1));
}

function heightFor(lines, width) {
  const columns = Math.max(Math.floor((width - PADDING - 2 * MARGIN) / CHARACTER_WIDTH), 1);
  const count = lines.reduce((sum, line) => sum + Math.max(Math.ceil(line.length / columns), 1), 0);
  return Math.min(count, MOST_LINES) * LINE_HEIGHT + PADDING + 2 * MARGIN;
}

/** It comes last, and stays out of saved workflows and of prompts. */
function addWidget(node) {
  const element = h("div", { className: "vad-result", role: "status" });
  element.addEventListener("pointerdown", (event) => event.stopPropagation()); // select text, not the node
  const height = () => heightFor(widget.lines, node.size[0]);
  const options = { serialize: false, getMinHeight: height, getMaxHeight: height, selectOn: [], margin: MARGIN };
  const widget = node.addDOMWidget(WIDGET, WIDGET, element, options);
  return Object.assign(widget, { serialize: false, lines: [] });
}

function link(file) {
  const href = api.apiURL(`/view?${new URLSearchParams(file)}`);
  return h("a", { href, download: file.filename }, file.filename);
}

function show(promptId, output) {
  const node = nodeAt(promptId);
  if (!node?.comfyClass?.startsWith("VideoAnydoor")) return;
  const text = (output?.text ?? []).join("\n");
  const files = output?.files ?? [];
  const existing = node.widgets?.find((each) => each.name === WIDGET);
  if (!text && !files.length) return existing && node.removeWidget(existing);
  const widget = existing ?? addWidget(node);
  widget.lines = [...(text ? text.split("\n") : []), ...files.map((file) => file.filename)];
  widget.element.replaceChildren(text, ...files.map(link));
  node.setSize([node.size[0], Math.max(node.size[1], node.computeSize()[1])]);
  node.setDirtyCanvas(true, true);
}

function showAll(outputs) {
  for (const [id, output] of Object.entries(outputs ?? {})) show(id, output);
}

app.registerExtension({
  name: "VideoAnydoor.Results",
  init() {
    document.head.append(h("link", { rel: "stylesheet", href: new URL("results.css", import.meta.url).href }));
    // Not `node.onExecuted`, which newer frontends skip when the result beats the reply to Run.
    api.addEventListener("executed", ({ detail }) => show(detail.display_node ?? detail.node, detail.output));
  },
  // Undo and a change of tab rebuild the nodes, and the host then restores their outputs.
  afterConfigureGraph: () => showAll(app.nodeOutputs),
  onNodeOutputsUpdated: showAll,
});
