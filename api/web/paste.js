// The part of the paste that matched, with the messages and their values marked.

import { element } from "./dom.js";

const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const LINES_AROUND = 3;
const CHARACTERS_AROUND = 400;

export function pasteView(question, matches) {
  const text = question.replace(COLOUR_CODES, "");
  const found = matches.filter((match, n) => !n || match.role === "wrapper").map((m) => locate(text, m));
  if (!found[0]) return null;
  let from = text.lastIndexOf("\n", found[0].start);
  let to = found[0].start;
  for (let n = 0; n < LINES_AROUND; n++) from = from > 0 ? text.lastIndexOf("\n", from - 1) : -1;
  for (let n = 0; n <= LINES_AROUND && to >= 0; n++) to = text.indexOf("\n", to + 1);
  from = Math.max(from + 1, found[0].start - 2 * CHARACTERS_AROUND);
  to = Math.min(to < 0 ? text.length : to, found[0].end + CHARACTERS_AROUND);

  // Outermost first, so that the root cause's marks lie on top.
  const marks = new Array(to - from).fill(null);
  const paint = (start, end, mark) => marks.fill(mark, Math.max(0, start - from), Math.max(0, end - from));
  for (const { start, end, values } of found.filter(Boolean).reverse()) {
    paint(start, end, { class: "matched" });
    for (const value of values) paint(value.start, value.end, { class: "value", title: value.name });
  }
  const pieces = [];
  for (let start = 0, end = 1; start < marks.length; end++) {
    if (end < marks.length && marks[end] === marks[start]) continue;
    const piece = text.slice(from + start, from + end);
    pieces.push(marks[start] ? element("mark", marks[start], piece) : piece);
    start = end;
  }
  const line = text.slice(0, found[0].start).split("\n").length;
  return element(
    "section",
    { class: "paste" },
    element("h3", {}, text.trim().includes("\n") ? `In your paste, line ${line}` : "In your paste"),
    element("pre", {}, from > 0 && "…\n", pieces, text.slice(to).trim() && "\n…"),
  );
}

function locate(text, match) {
  const entries = Object.entries(match.values);
  const whole = match.matchedText || entries[0]?.[1] || "";
  // Log prefixes or escapes may stand inside the message; its first words are still there.
  const needle = [whole, whole.split("\n")[0], whole.split(/["\n]/)[0]].find((n) => n && text.includes(n));
  if (!needle) return null;
  // The last one, as a traceback quotes the raising line before the message.
  const start = text.lastIndexOf(needle);
  const values = [];
  let cursor = start;
  for (const [name, value] of entries) {
    const after = text.indexOf(value, cursor);
    const at = after >= 0 ? after : text.lastIndexOf(value, start);
    if (at < 0) continue;
    values.push({ name, start: at, end: at + value.length });
    cursor = Math.max(cursor, at + value.length);
  }
  return { start, end: start + needle.length, values };
}
