// How things stand: the index's size, whether the server is there, and what went wrong.

import { $, button, counted, element, fill } from "./dom.js";
import { GONE, call } from "./server.js";

const waitingForServer = [];

// `retry` is offered as a button.
export function showProblem(text, retry) {
  fill($("problem"), text && element("span", {}, text), retry && button("Try again", retry));
  fill($("notice"));
}

export function showNotice(...content) {
  showProblem("");
  fill(
    $("notice"),
    element("span", {}, content),
    button("Dismiss", () => fill($("notice"))),
  );
}

// Runs a job, and shows its failure.
export async function attempt(job) {
  try {
    await job();
  } catch (error) {
    showProblem(error.message);
  }
}

// The same for a job that only fills the page, and so can run again when the server is back.
export async function load(job) {
  try {
    await job();
  } catch (error) {
    showProblem(error.message, error.message !== GONE && (() => location.reload()));
    if (error.message === GONE) waitingForServer.push(job);
  }
}

export async function watchServer() {
  let wait = 2000;
  try {
    const { records, embedded } = await call("/healthz", { unasked: true });
    const progress = element("progress", { max: records, value: embedded, "aria-label": "Embedding" });
    const pending = [` · ${Math.floor((100 * embedded) / records)}% searchable by meaning `, progress];
    fill($("index-status"), counted(records, "record"), embedded < records && pending);
    if ($("problem").textContent === GONE) showProblem("");
    waitingForServer.splice(0).forEach(load);
    if (embedded === records) wait = 5000;
  } catch {
    fill($("index-status"), "Server unreachable");
    if (!$("problem").textContent) showProblem(GONE);
  }
  setTimeout(watchServer, wait);
}
