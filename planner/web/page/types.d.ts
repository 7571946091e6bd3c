// What the page's parts, and the page and its worker, pass to each other.

/** An option of the library, such as ["over", "devices=8,16"]. */
export type Option = [name: string, value: string];

/** The analyses that have a screen. */
export type View = "plan" | "eval" | "compare" | "sweep" | "tune";

/** All that the user has set. The address holds it, but for the logs and what is set aside. */
export interface State {
  view: View;
  /** The job file's text. */
  job: string;
  options: Record<View, Option[]>;
  /** The files that the job may name. */
  files: Map<string, string>;
  /** Those that were opened as a model or a cluster, which stay in its menu. */
  opened: Map<string, string>;
  /** Replaced and never changed, since earlier entries of the history share it. */
  logs: ReadonlyMap<string, Uint8Array>;
  /** The keys of the other kind of job, to be put back on a return to it. */
  setAside?: Record<string, unknown>;
  /** Of the plan that is drawn; empty for the one that heads the report. */
  rank: string;
}

/** One call of the library. */
export interface Request {
  analysis: View | "export" | "list" | "check";
  /** The name of the file that is the job, if there is one. */
  job?: string;
  options: Option[];
  files: [name: string, content: string | Uint8Array][];
  formats: string[];
}

export interface Diagnostic {
  isError: boolean;
  code: string;
  file: string;
  line: number;
  key: string;
  message: string;
  text: string;
}

export interface NamedText {
  name: string;
  text: string;
}

export interface Outcome {
  diagnostics: Diagnostic[];
  /** By format; empty if the input was refused. */
  reports: Record<string, string>;
  scripts: NamedText[];
}

export interface Progress {
  done: number;
  total: number;
}

/** The choices of each menu, by its `data-choices`. */
export type Menus = Record<string, { name: string; summary?: string }[]>;

export interface Example {
  name: string;
  job: string;
  logs: Record<string, string>;
}

/** What assemble.py puts in the page. */
export interface Assets {
  /** Gzipped, in base 64. */
  wasm: string;
  worker: string;
  schema: object;
  examples: Example[];
  /** The files that an example may name. */
  parts: Record<string, string>;
}

declare global {
  /** Emscripten's loader, which comes before worker.js in the worker's script. */
  function startLibrary(settings: {
    instantiateWasm(imports: WebAssembly.Imports, done: (made: WebAssembly.Instance) => void): void;
  }): Promise<any>;

  const DecompressionStream: new (format: "gzip") => TransformStream<Uint8Array, Uint8Array>;
}
