// The part of the paste that matched, with the messages and their values marked.

import { element } from "./dom.js";

const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const LINES_AROUND = 3;
const CHARACTERS_AROUND = 400;
const CHARACTERS_BETWEEN = 4; // Punctuation, between a message and a value after it.

// `matches` are the root cause and its wrappers.
export function pasteView(text, matches) {
  if (!matches[0].span) return null;
  const found = matches.filter((match) => match.span).map((match) => locate(text, match));
  const [from, to] = surroundings(text, found[0]);

  // Outermost first, so that the root cause's marks lie on top.
  const marks = new Array(to - from).fill(null);
  const paint = (start, end, mark) => marks.fill(mark, Math.max(0, start - from), Math.max(0, end - from));
  for (const { start, end, values } of found.toReversed()) {
    paint(start, end, { class: "matched" });
    for (const value of values) paint(value.start, value.end, { class: "value", title: value.name });
  }
  const pieces = [];
  for (let start = 0, end = 1; start < marks.length; end++) {
    if (end < marks.length && marks[end] === marks[start]) continue;
    const piece = text
      .slice(from + start, from + end)
      .replace(COLOUR_CODES, "")
      .toWellFormed();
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

function surroundings(text, { start, end }) {
  let from = text.lastIndexOf("\n", start);
  let to = start;
  for (let n = 0; n < LINES_AROUND; n++) from = from > 0 ? text.lastIndexOf("\n", from - 1) : -1;
  for (let n = 0; n <= LINES_AROUND && to >= 0; n++) to = text.indexOf("\n", to + 1);
  return [
    Math.max(from + 1, start - 2 * CHARACTERS_AROUND),
    Math.min(to < 0 ? text.trimEnd().length : to, end + CHARACTERS_AROUND),
  ];
}

// The server counts code points, and strings here count UTF-16 units.
function offsetOf(text, codePoints) {
  let offset = 0;
  for (let n = 0; n < codePoints; n++) offset += text.codePointAt(offset) > 0xffff ? 2 : 1;
  return offset;
}

// A value at either end of a message lies just outside its span.
function locate(text, match) {
  const [start, end] = match.span.map((position) => offsetOf(text, position));
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const values = [];
  let cursor = start;
  for (const [name, value] of Object.entries(match.values)) {
    const after = text.indexOf(value, cursor);
    const at =
      after >= 0 && after <= Math.max(end, cursor) + CHARACTERS_BETWEEN ? after : text.lastIndexOf(value, start);
    if (at < lineStart) continue;
    values.push({ name, start: at, end: at + value.length });
    cursor = Math.max(cursor, at + value.length);
  }
  return { start, end, values };
}
