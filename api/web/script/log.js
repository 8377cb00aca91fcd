// A build's log, with its steps folded, and open at the failure that is explained.

import { counted, element, facts, shorten, smallButton } from "./dom.js";
import { explainedFailure } from "./matches.js";

const AROUND = 100; // Lines that are drawn at first. A step may have 100,000.
const MORE = 1000;
const MAX_LINE = 2000;
const MAX_LISTED = 5; // Steps on each side of the failed one.
const CODES = /\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B|\x1b_[^\x07]*\x07|^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /g;

export function logView(answer, paste) {
  const failure = explainedFailure(answer);
  if (!failure?.lines || !paste || answer.isFollowUp) return null;
  const lines = paste.split("\n");
  const steps = answer.logSteps.length ? answer.logSteps : [{ name: "The whole log", lines: [1, lines.length] }];
  const views = joined(steps).map((step) => stepView(step, lines, failure));
  const at = Math.max(0, views.findIndex((view) => view.open));
  const box = [folded(views.slice(0, at), "earlier step"), views[at], folded(views.slice(at + 1), "later step")];
  const heading = element("h3", {}, `In your log, line ${failure.line}`);
  return element("section", { class: "log" }, heading, element("div", { class: "log-steps" }, box));
}

function folded(views, noun) {
  if (views.length <= MAX_LISTED) return views;
  return element("details", { class: "steps" }, element("summary", {}, counted(views.length, noun)), views);
}

// What stands between two steps has no name, and is one fold.
function joined(steps) {
  const folds = [];
  for (const step of steps) {
    const last = folds.at(-1);
    if (last && !last.name && !last.failed && !step.name && !step.failed) last.lines[1] = step.lines[1];
    else folds.push({ ...step, lines: [...step.lines] });
  }
  return folds;
}

function stepView({ name, failed, lines: [first, last] }, lines, failure) {
  const isOpen = first <= failure.line && failure.line <= last;
  const title = [shorten(name || "Other output", 100), failed && "failed", counted(last - first + 1, "line")];
  const attributes = { class: failed && "failed", open: isOpen, toggle: draw };
  const view = element("details", attributes, element("summary", {}, facts(...title)));
  function draw() {
    if (!view.open || view.children.length > 1) return;
    const middle = isOpen ? failure.line : failed ? last : first;
    view.append(scrolled(linesView(lines, [first, last], middle, failure), middle));
  }
  draw();
  return view;
}

function scrolled(content, number) {
  const box = element("div", { class: "log-lines", tabindex: 0, role: "group", "aria-label": "Its lines" }, content);
  // It can be scrolled only once it is on the page.
  const observer = new ResizeObserver(() => {
    if (!box.clientHeight) return;
    box.scrollTop = (box.querySelector(`[data-number="${number}"]`)?.offsetTop ?? 0) - box.clientHeight / 3;
    observer.disconnect();
  });
  observer.observe(box);
  return box;
}

// The lines around `middle`, between buttons for the rest.
function linesView(lines, [first, last], middle, failure) {
  let [from, to] = [Math.max(first, middle - AROUND), Math.min(last, middle + AROUND)];
  const rows = (start, end) => lines.slice(start - 1, end).map((text, n) => lineView(text, start + n, failure));
  const pre = element("pre", {}, rows(from, to));
  const earlier = smallButton("Earlier lines", () => {
    const start = Math.max(first, from - MORE);
    pre.prepend(...rows(start, from - 1));
    earlier.hidden = (from = start) === first;
  });
  const later = smallButton("Later lines", () => {
    const end = Math.min(last, to + MORE);
    pre.append(...rows(to + 1, end));
    later.hidden = (to = end) === last;
  });
  [earlier.hidden, later.hidden] = [from === first, to === last];
  return [earlier, pre, later];
}

function lineView(text, number, { line, lines: [first, last] }) {
  const attributes = {
    class: first <= number && number <= last ? "line reported" : "line",
    "data-number": number,
    "aria-current": number === line && "true",
  };
  return element("span", attributes, shorten(text.replace(CODES, ""), MAX_LINE), "\n");
}
