// The state as the part of an address after the #, which a browser sends to no server:
//   #view=sweep&job=model%3A+llama3-8b...&sweep.over=devices%3D8..64&file.config.json=...

/** @typedef {import("./types").State} State */
/** @typedef {import("./types").View} View */

/** @type {Record<View, string[]>} The options that each screen has fields for. */
const OPTIONS = {
  plan: ["top", "time-limit"],
  eval: ["measured-step"],
  compare: ["cluster", "with", "equal"],
  sweep: ["over", "scaling"],
  tune: ["trial-devices", "trial-micro-batches"],
};
const VIEWS = /** @type {View[]} */ (Object.keys(OPTIONS));

const FIRST_JOB = `model: llama3-70b
cluster: dgx-h100
devices: 1024
training:
  sequence: 8192
  global_batch: 512
`;

/** Browsers refuse an address of a megabyte or two, and escapes can triple a file. */
export const MOST_FILE_BYTES = 256 << 10;

/**
 * @param {State} state
 * @returns {[string, string][]} the files that the job names, itself or through another
 */
export function namedFiles(state) {
  const named = new Map();
  /** @param {string} text */
  function addNamedIn(text) {
    for (const [path, content] of state.files) {
      const name = path.replace(/\/config\.json$/, "").split("/").pop() || path;
      if (!named.has(path) && text.includes(name)) {
        named.set(path, content);
        addNamedIn(content);
      }
    }
  }
  addNamedIn(state.job);
  addNamedIn(state.options.compare.join());
  return Array.from(named);
}

/**
 * @param {State} state
 * @returns {string}
 */
export function addressOf(state) {
  const parts = new URLSearchParams([
    ["view", state.view],
    ["job", state.job],
    ...VIEWS.flatMap((view) =>
      state.options[view].map(([name, value]) => [`${view}.${name}`, value])),
    ...namedFiles(state).map(([path, content]) => [`file.${path}`, content]),
    ...(state.rank ? [["plan", state.rank]] : []),
  ]);
  return `${location.href.split("#")[0]}#${parts}`;
}

/** @type {Map<number, State["logs"]>} Entries of the history name these, until a reload. */
const LOG_SETS = new Map();

/**
 * @param {State} state
 * @param {boolean} isStep which Back undoes
 */
export function record(state, isStep) {
  const logs = Array.from(LOG_SETS).find(([, set]) => set === state.logs)?.[0] ?? Math.random();
  LOG_SETS.set(logs, state.logs);
  const address = addressOf(state);
  const isNew = address !== location.href || state.logs !== recordedLogs();
  history[isStep && isNew ? "pushState" : "replaceState"](
    { logs, setAside: state.setAside }, "", address);
}

/** @type {State["logs"]} */
const NO_LOGS = new Map();

function recordedLogs() {
  return LOG_SETS.get(history.state?.logs) || NO_LOGS;
}

/**
 * @param {State} [before] whose files are kept
 * @returns {State}
 */
export function readAddress(before) {
  const parts = new URLSearchParams(location.hash.slice(1));
  /** @type {(prefix: string) => [string, string][]} */
  const under = (prefix) => Array.from(parts).filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value]);
  const options = VIEWS.map((view) =>
    [view, under(`${view}.`).filter(([name]) => OPTIONS[view].includes(name))]);
  return {
    view: VIEWS.find((view) => view === parts.get("view")) || "plan",
    job: parts.get("job") ?? FIRST_JOB,
    options: Object.fromEntries(options),
    files: new Map([...(before ? before.files : []), ...under("file.")]),
    opened: before ? before.opened : new Map(),
    logs: recordedLogs(),
    setAside: history.state?.setAside,
    rank: parts.get("plan") || "",
  };
}
