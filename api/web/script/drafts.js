// What was typed and not yet sent. It is kept in the tab.

import { quiet, smallButton } from "./dom.js";
import { tab } from "./storage.js";

export const readDraft = (name) => tab.get(`draft:${name}`);
export const readDrafts = (prefix) => tab.names(`draft:${prefix}`).map(tab.get);
export const forgetDraft = (name) => tab.remove(`draft:${name}`);
export const forgetDrafts = () => tab.removeAll("draft:");

// Has a field keep what is typed into it. Returns a function that sets its text.
export function keepDraft(field, name) {
  const save = () => tab.set(`draft:${name}`, field.value);
  field.value = readDraft(name) ?? field.value;
  field.addEventListener("input", save);
  return (text) => {
    field.value = text;
    save();
  };
}

// The same for a dialog's fields, however it is closed, together with what they are `about`.
// If it had a draft, this returns a line that says so, and offers to `startOver`.
export function keepDialogDraft(name, fields, { about, startOver }) {
  const content = (field) => (field.type === "radio" ? "checked" : "value");
  const read = () => fields.map((field) => field[content(field)]);
  const [untouched, kept] = [JSON.stringify(read()), readDraft(name)];
  function save() {
    if (JSON.stringify(read()) === untouched) forgetDraft(name);
    else tab.set(`draft:${name}`, { about, values: read() });
  }
  function discard({ target }) {
    forgetDraft(name);
    target.closest("dialog").close();
    startOver();
  }
  for (const field of fields) field.addEventListener("input", save);
  kept?.values.forEach((value, n) => (fields[n][content(fields[n])] = value));
  return kept && quiet("You typed this earlier, and it isn't saved. ", smallButton("Discard it", discard));
}

// A short name for a long text: its FNV-1a hash. `crypto.subtle` is missing over plain http.
export function fingerprint(text) {
  let hash = 0x811c9dc5;
  for (let n = 0; n < text.length; n++) hash = Math.imul(hash ^ text.charCodeAt(n), 0x01000193);
  return `${text.length}-${hash >>> 0}`;
}
