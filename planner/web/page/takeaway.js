// The dialog from which the launch script, the job file, the report, the command and the link are
// copied or saved.
import { addressOf, namedFiles } from "./address.js";
import { make, one } from "./dom.js";
import { kindOf } from "./job_form.js";
import { Library } from "./library.js";
import { fillMenu } from "./menus.js";
import { withKey } from "./problems.js";
import { commandOf, JOB_FILE, requestOf } from "./request.js";

/** @typedef {import("./types").State} State */
/** @typedef {import("./types").NamedText} NamedText */

/**
 * @typedef {object} Offer
 * @property {string} title
 * @property {string} about
 * @property {NamedText[]} files
 * @property {import("./types").Diagnostic[]} [diagnostics]
 * @property {string} [instead] software that cannot run this plan, but could be planned for
 */

/** Its own, so that a script does not cancel a plan. */
const library = new Library();

/** @type {Record<string, string>} */
const ENDINGS = { text: "txt", markdown: "md" };

/** @param {Offer} offer */
function showOffer({ title, about, files, diagnostics = [], instead }) {
  Object.assign(one("#plan-for"),
    { hidden: !instead, value: instead, textContent: `Plan for ${instead}` });
  one("#offer-title").textContent = title;
  one("#offer-about").textContent = about;
  one("#offer-notes").replaceChildren(...diagnostics.map(({ isError, text }) =>
    make("p", { className: isError ? "problem" : "warning" }, text)));
  const menu = one("#offer-file");
  fillMenu(menu, files, files[0]?.name || "");
  menu.parentElement.hidden = files.length < 2;
  menu.onchange = () => {
    const file = files[menu.selectedIndex];
    one("#offer-text").value = file?.text || "";
    one("#offer-text").hidden = one("#copy").disabled = one("#save").disabled = !file;
    one("#offer-status").textContent = "";
    one("#copy").onclick = () => copy(file);
    one("#save").onclick = () => save(file);
  };
  menu.onchange();
}

/** @param {NamedText} file */
async function copy(file) {
  try {
    await navigator.clipboard.writeText(file.text);
    one("#offer-status").textContent = "Copied.";
  } catch (refused) { // as on a host without HTTPS
    one("#offer-text").select();
    one("#offer-status").textContent = "This page may not use the clipboard. Copy the selection.";
  }
}

/** @param {NamedText} file */
function save(file) {
  const href = URL.createObjectURL(new Blob([file.text], { type: "application/octet-stream" }));
  make("a", { href, download: file.name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * @param {State} state
 * @returns {Promise<Offer>}
 */
async function offerTrials(state) {
  const request = requestOf(state);
  request.options.push(["scripts", "."]);
  const { scripts, diagnostics } = await library.analyse({ ...request, formats: [] });
  return { title: "Launch scripts", files: scripts, diagnostics,
    about: "Run a trial, keep all that it prints, and drop that log on this page." };
}

/**
 * @param {State} state
 * @param {string} report the answer's JSON
 * @returns {Promise<Offer>}
 */
async function offerLaunch(state, report) {
  const to = one("#launch-to").value;
  const rank = one("#launch-rank").value;
  // A saved report gives the very plan that is on the screen, with no new search.
  const { reports: { text }, diagnostics } = await library.analyse({
    analysis: "export", job: "plan.json", options: [["to", to], ["rank", rank]],
    files: [["plan.json", report]], formats: ["text"] });
  const ending = text?.startsWith("#!") ? "sh" : text?.startsWith("{") ? "json" : "py";
  const name = `${kindOf(state.job) === "serving" ? "serve" : "train"}-${to}.${ending}`;
  // The user never saw that file, and an offer of other flags is for the command.
  const notes = diagnostics.filter(({ code }) => code !== "offer")
    .map((note) => ({ ...note, text: withKey(note) }));
  const isOther = to !== "slurm" && to !== JSON.parse(report).software;
  return { title: "Launch script", about: "", files: text ? [{ name, text }] : [],
    diagnostics: notes, instead: !text && isOther ? to : undefined };
}

/**
 * @param {State} state
 * @param {import("./types").Menus} menus
 * @param {string} report the answer's JSON
 */
function fillLaunchMenus(state, menus, report) {
  const { plans, recommended, software } = JSON.parse(report);
  const frameworks = menus[`${kindOf(state.job)}.to`];
  const own = frameworks.find(({ name }) => name === software) || frameworks[0];
  fillMenu(one("#launch-to"), frameworks, recommended?.export_to || own.name);
  const ranks = [...(recommended ? ["recommended"] : []),
    ...plans.map((/** @type {any} */ plan) => String(plan.rank))];
  fillMenu(one("#launch-rank"), ranks.map((name) => ({ name })),
    ranks.includes(state.rank) ? state.rank : ranks[0] || "1");
}

/**
 * @param {State} state
 * @param {Record<string, string>} reports
 * @returns {Record<string, () => Offer | Promise<Offer>>}
 */
function offersOf(state, reports) {
  const files = namedFiles(state).map(([name, text]) => ({ name, text }));
  const beside = files.map(({ name }) => ` It needs ${name} beside it.`).join("");
  return {
    launch: () => (state.view === "tune" ? offerTrials(state) : offerLaunch(state, reports.json)),
    job: () => ({ title: "Job file", files: [{ name: JOB_FILE, text: state.job }, ...files],
      about: `For the command, for Python, or to drop on this page later.${beside}` }),
    report: () => ({ title: "Report", about: "The HTML is one file, with the pictures.",
      files: Object.entries(reports).map(([format, text]) =>
        ({ name: `${state.view}.${ENDINGS[format] || format}`, text }))
        .sort((a, b) => Number(b.name.endsWith("html")) - Number(a.name.endsWith("html"))) }),
    command: () => ({ title: "Command", files: [{ name: "command.sh", text: commandOf(state) }],
      about: "It gives the same answer in a terminal. Job file has any file that it names." }),
    link: () => ({ title: "Link", files: [{ name: "link.txt", text: addressOf(state) }],
      about: "It holds the job and the files that the job names, but no logs." +
        (location.protocol === "file:" ? " Others can open it once the page is on a host." : "") }),
  };
}

/**
 * @param {string} what is to be taken, as in a button's `data-offer`
 * @param {State} state
 * @param {import("./types").Menus} menus
 * @param {Record<string, string>} reports of the answer that is shown
 */
export function openTakeaway(what, state, menus, reports) {
  const choosesPlan = what === "launch" && state.view !== "tune";
  one("#launch-choices").hidden = !choosesPlan;
  if (choosesPlan) {
    fillLaunchMenus(state, menus, reports.json);
  }
  const refresh = async () => {
    library.cancel();
    showOffer({ title: "Launch script", about: "Writing\u2026", files: [] });
    showOffer(await offersOf(state, reports)[what]());
  };
  one("#launch-choices").onchange = refresh;
  one("#offer").showModal();
  refresh();
}
