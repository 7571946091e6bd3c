// Asks the library for the state's answer and shows it. Until a new one comes, the last good answer
// stays, marked as old.
import { enliven, showPlan } from "../../report/html/page.js";
import { all, one } from "./dom.js";
import { showProblems, withKey } from "./problems.js";
import { requestOf } from "./request.js";

/** @typedef {import("./types").State} State */
/** @typedef {import("./types").Request} Request */

/**
 * @param {Request} a
 * @param {Request} b
 * @returns {boolean}
 */
function areSame(a, b) {
  const words = (/** @type {Request} */ request) => JSON.stringify({ ...request,
    files: request.files.map(([name]) => name) });
  return words(a) === words(b) && a.files.every(([, content], at) => content === b.files[at][1]);
}

/**
 * @param {"working" | "done" | "old"} phase
 * @param {string} words
 */
function setPhase(phase, words) {
  document.body.dataset.phase = phase;
  one("#report").setAttribute("aria-busy", String(phase === "working"));
  one("#status").textContent = words;
  all("[data-needs-answer]").forEach((button) => (button.disabled = phase !== "done"));
}

export class Answer {
  /**
   * @param {import("./library.js").Library} library
   * @param {import("../../report/html/page.js").Address} address
   */
  constructor(library, address) {
    this.library = library;
    this.address = address;
    /** @type {{request: Request, reports: Record<string, string>, took: string} | undefined} */
    this.shown = undefined;
  }

  /** Drops the work in hand, as the state has changed. */
  abandon() {
    this.library.cancel();
    setPhase("working", "Planning\u2026");
  }

  /** @param {string} why there is no new answer */
  markOld(why) {
    this.library.cancel();
    setPhase("old", this.shown ? `Old answer. ${why}` : why);
  }

  /** @param {State} state */
  async update(state) {
    const request = requestOf(state);
    this.abandon();
    if (this.shown && areSame(this.shown.request, request)) {
      showPlan(one("#report"), state.rank);
    } else {
      const start = performance.now();
      const { reports, diagnostics } = await this.library.analyse(request, ({ done, total }) =>
        setPhase("working", `Planning\u2026 ${done} of ${total}`));
      if (!reports.html) {
        const errors = diagnostics.filter(({ isError }) => isError);
        showProblems(errors, Array.from(state.logs.keys()));
        this.markOld(errors.map(withKey).join(" "));
        return;
      }
      this.shown = { request, reports, took: ((performance.now() - start) / 1000).toFixed(2) };
      this.draw(reports.html);
    }
    showProblems([], []);
    setPhase("done", `Planned in ${this.shown.took} s`);
  }

  /** @param {string} html a whole report, in which the library has escaped the user's text */
  draw(html) {
    const page = new DOMParser().parseFromString(html, "text/html");
    one("#report").replaceChildren(...one("main", page).children);
    enliven(one("#report"), this.address);
    document.title = `${page.title} \u2013 meshplan`;
  }
}
