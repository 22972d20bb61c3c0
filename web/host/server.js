// Requests to nodes/editor_routes.py, and running a part of the graph.

import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";

const PREFIX = "/videoanydoor/editor";
const POLL_MS = 200;

async function request(route, query, options = { cache: "default" }) {
  const response = await api.fetchApi(`${PREFIX}${route}${query ? `?${new URLSearchParams(query)}` : ""}`, options);
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? `The server answered ${response.status}.`);
}

export const getJson = async (route, query) => (await request(route, query)).json();
export const postJson = async (route, body) =>
  (await request(route, null, { method: "POST", body: JSON.stringify(body) })).json();
export const getFrame = async (clip, index) =>
  createImageBitmap(await (await request(`/clips/${clip.id}/frames/${index}`)).blob());

export async function withPicture(cutout) {
  const response = await api.fetchApi(`/view?${new URLSearchParams(cutout.file)}`);
  if (!response.ok) throw new Error("The server no longer holds this preview.");
  return { ...cutout, picture: await createImageBitmap(await response.blob()) };
}

/** The node's entry in a prompt. Inside a subgraph, its id comes after those of the nodes that hold it. */
function promptEntry(prompt, node) {
  const isNested = node.graph !== node.graph.rootGraph;
  const isOurs = (id) => (isNested ? id.endsWith(`:${node.id}`) : id === String(node.id));
  const entry = Object.entries(prompt).find(([id, { class_type }]) => isOurs(id) && class_type === node.comfyClass);
  if (!entry) throw new Error("The editor is muted or bypassed.");
  return entry[1];
}

function refusal(error) {
  const [failed] = Object.values(error.response?.node_errors ?? {});
  const [cause] = failed?.errors ?? [];
  return cause
    ? `${failed.class_type}: ${cause.message}: ${cause.details}`
    : (error.response?.error?.message ?? error.message);
}

async function outputsOf(promptId) {
  const read = async (route) => (await api.fetchApi(route)).json();
  for (;;) {
    // The queue is read first: a prompt that has left it is then sure to be in the history, unless it was removed.
    const { queue_running, queue_pending } = await read("/queue");
    if (![...queue_running, ...queue_pending].some((item) => item[1] === promptId)) break;
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
  const entry = (await read(`/history/${promptId}`))[promptId];
  if (entry?.status.status_str === "success") return entry.outputs;
  const details = entry?.status.messages.at(-1)[1];
  throw new Error(
    details?.exception_message ? `${details.node_type}: ${details.exception_message}` : "The run was cancelled.",
  );
}

/** Run only what feeds the node's inputs `names`. Returns {clip, cutouts, document}, each a list or missing. */
export async function runInputs(node, names, camera) {
  const { output, workflow } = await app.graphToPrompt();
  const { inputs } = promptEntry(output, node);
  // The rest of the graph is sent along but not run, so that the host keeps its cached models and results.
  const prompt = Object.fromEntries(Object.entries(output).filter(([, entry]) => entry.class_type));
  const targets = names
    .filter((name) => inputs[name])
    .map((name) => {
      const id = `videoanydoor-${name}`;
      prompt[id] = {
        class_type: "VideoAnydoorEditorPreview",
        inputs: { [name]: inputs[name], camera: camera && name === "video" },
      };
      return id;
    });
  if (!targets.length) throw new Error("The nodes upstream are muted or bypassed.");
  const queued = await api
    .queuePrompt(-1, { output: prompt, workflow }, { partialExecutionTargets: targets })
    .catch((error) => {
      throw new Error(refusal(error));
    });
  const outputs = await outputsOf(queued.prompt_id);
  const shown = Object.assign({}, ...targets.map((id) => outputs[id]));
  // With two targets, the host runs the sound one and only reports the other.
  const isPartial = Object.keys(queued.node_errors ?? {}).length > 0;
  return { ...shown, problem: isPartial ? refusal({ response: queued }) : null };
}
