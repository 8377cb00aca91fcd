// What a record is called, and whose words it holds.

import { element, shorten } from "./dom.js";

export const SOURCES = {
  team: "Your team's fixes",
  document: "Your team's documents",
  added: "Added records",
  scan: "Scanned from source code",
  manual: "The project's manual",
  errlookup: "ErrLookup (AI-assisted)",
  handbook: "whyerr's handbook (model-written)",
};

// Of a match, or of a row of a list. A message's backticks are its own.
export function recordName({ title, message }) {
  if (title) return element("bdi", {}, shorten(title.replaceAll("`", ""), 200));
  return element("bdi", { class: "message" }, shorten(message, 200));
}
