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

export const sourceName = ({ source, unconfirmed }) =>
  unconfirmed ? "A coding agent's fix, unconfirmed" : SOURCES[source];

// The name of a match or a listed record. Backticks in a message are text, not markup.
export function recordName({ title, message, deprecated, ticket }) {
  const name = title
    ? element("bdi", {}, shorten(title.replaceAll("`", ""), 200))
    : element("bdi", { class: "message" }, shorten(message, 200));
  return [name, deprecated && " (deprecated)", ticket && ` (ticket ${shorten(ticket, 60)})`];
}
