// The status line and banners: the index's size, whether the server is there, and what went wrong.

import { $, button, counted, element, fill } from "./dom.js";
import { GONE, call } from "./server.js";

const BACK = "The server is back, so you can try that again.";
const waitingForServer = [];

// A failure's text. `watchServer` replaces any that says the server is gone, once it is back.
export const troubleView = (text) => element("span", { class: text === GONE && "gone" }, text);

// `retry` is offered as a button.
export function showProblem(text, retry) {
  fill($("problem"), text && troubleView(text), retry && button("Try again", retry));
  for (const banner of document.querySelectorAll(".notice")) fill(banner);
}

// `content` is a text, or a function that makes nodes: an open record has a banner of its own.
export function showNotice(content) {
  showProblem("");
  for (const banner of document.querySelectorAll(".notice")) {
    const words = element("div", {}, typeof content === "string" ? content : content());
    const dismiss = button("OK", () => showProblem(""));
    fill(banner, words, dismiss);
  }
}

// Whether no dialog or banner is shown, which a notice would disturb.
export const isIdle = () => !document.querySelector("dialog, .banner:not(:empty)");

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

// Reruns the page's own requests. The user's are left for them to repeat.
function serverIsBack() {
  if ($("problem").textContent === GONE) showProblem("");
  for (const words of document.querySelectorAll(".gone")) words.replaceWith(troubleView(BACK));
  waitingForServer.splice(0).forEach(load);
}

export async function watchServer(whileItAnswers) {
  let wait = 2000;
  try {
    const { records, embedded } = await call("/healthz", { background: true });
    const progress = element("progress", { max: records, value: embedded, "aria-label": "Embedding" });
    const pending = [` · ${Math.floor((100 * embedded) / records)}% searchable by meaning `, progress];
    fill($("index-status"), counted(records, "record"), embedded < records && pending);
    serverIsBack();
    whileItAnswers();
    if (embedded === records) wait = 5000;
  } catch {
    fill($("index-status"), "Server unreachable");
    if (!$("problem").textContent) showProblem(GONE);
  }
  setTimeout(watchServer, wait, whileItAnswers);
}
