// The team's own fixes: adding, editing and deleting them.

import { recordAddress } from "./addresses.js";
import { recordName } from "./credit.js";
import { $, button, element, fill, form, quiet, row, showDialog } from "./dom.js";
import { fetchRecord, guardedCall, requireWrites } from "./server.js";
import { attempt, showNotice } from "./status.js";
import { browser, keepDraft } from "./storage.js";
import { votesView } from "./votes.js";

const WHO_SEES = "Everyone who can ask this server will see it first, and may run it. Secrets in it are masked.";
const fixPath = (id) => `/api/fixes/${encodeURIComponent(id)}`;
const labelled = (text, field) => element("label", {}, text, field);
const textField = () => element("textarea", { rows: 7, required: true, spellcheck: "false", autofocus: true });

// Whatever shows fixes listens for this, and draws itself again.
export const FIXES_CHANGED = "fixes-changed";

export function fixView(recordId, id, content) {
  const actions = element(
    "div",
    { class: "actions" },
    votesView(recordId, id),
    button("Edit", () => attempt(() => editFix(recordId, id)), { class: "small" }),
    button("Delete", () => deleteFix(id), { class: "small" }),
  );
  return element("section", { class: "fix" }, content, actions);
}

// For the record `match`, or for a new one made from `error`; `isKnown` says which is offered first.
// A gap's `message` is drafted already.
export function addFixButton(subject) {
  return button("Add our fix", () => addFix(subject), { class: "small" });
}

function addFix({ match, error, message, isKnown }) {
  const text = textField();
  const setDraft = keepDraft(text, `fix:${match?.id ?? (error ?? message).slice(-200)}`);
  const author = element("input", { value: browser.get("author"), autocomplete: "name", maxlength: 100 });
  const newError = newErrorFields(error, message);
  const isNew = element("input", { type: "checkbox", checked: !match || (!isKnown && Boolean(error)), change: update });
  const known = match && element("p", {}, "For ", recordName(match), " in ", element("bdi", {}, match.repo));

  const { attemptHere } = writeDialog(
    "Add our fix",
    [
      known,
      match && error && element("label", { class: "option" }, isNew, "Ours is another error: make a new record"),
      newError.node,
      labelled("What fixed it? Put commands between lines of ```", text),
      labelled("Your name (optional)", author),
      quiet(WHO_SEES),
    ],
    "Save",
    async () => {
      const subject = isNew.checked ? newError.values() : { about: match.id };
      const body = { ...subject, text: text.value, author: author.value.trim() || null };
      const { recordId } = await guardedCall("/api/fixes", { body });
      browser.set("author", body.author);
      setDraft("");
      return ["Your fix is saved, in ", element("a", { href: recordAddress(recordId) }, "this record"), "."];
    },
  );

  function update() {
    newError.node.hidden = newError.node.disabled = !isNew.checked;
    if (known) known.hidden = isNew.checked;
    attemptHere(isNew.checked ? newError.draft : requireWrites);
  }
  update();
}

// The message of a new record, which the server drafts from the paste for the user to correct.
function newErrorFields(error, drafted) {
  const message = element("textarea", { rows: 2, required: true, spellcheck: "false" });
  message.value = drafted ?? "";
  const repo = element("input", { list: "repos", value: $("repo").value, spellcheck: "false" });
  const hint = "Put {name} where the text varies, and take out what is private. Nothing else of the paste is kept.";
  return {
    node: element(
      "fieldset",
      {},
      labelled("The error's message", message),
      quiet(hint),
      labelled("Project (optional)", repo),
    ),
    values: () => ({ error: message.value, repo: repo.value.trim() || null }),
    async draft() {
      if (message.value) return requireWrites();
      const reply = await guardedCall("/api/fixes/draft", { body: { error } });
      message.value ||= reply.message;
    },
  };
}

async function editFix(recordId, id) {
  const { teamFixes } = await fetchRecord(recordId);
  const fix = teamFixes.find((one) => one.id === id);
  if (!fix) return announceChange("That fix has been deleted.");
  const text = textField();
  text.value = fix.text;
  writeDialog("Edit our fix", [labelled("What fixed it?", text), quiet(WHO_SEES)], "Save", async () => {
    await guardedCall(fixPath(id), { method: "PUT", body: { text: text.value } });
    return "The fix is changed.";
  });
}

function deleteFix(id) {
  const warning = element("p", {}, "It is erased for everyone, and can't be brought back.");
  writeDialog("Delete this fix?", warning, "Delete", async () => {
    await guardedCall(fixPath(id), { method: "DELETE" });
    return "The fix is deleted.";
  });
}

// It stays open, with what was typed, until `write` succeeds and returns what to tell the user.
function writeDialog(title, content, verb, write) {
  const trouble = element("p", { class: "trouble", role: "alert" });
  const confirm = element("button", { class: "primary" }, verb);
  async function attemptHere(job) {
    fill(trouble);
    confirm.disabled = true;
    await job().catch((error) => fill(trouble, error.message));
    confirm.disabled = false;
  }
  async function submit() {
    announceChange(await write());
    dialog.close();
  }
  const buttons = row(
    confirm,
    button("Cancel", () => dialog.close()),
  );
  const body = form(() => confirm.disabled || attemptHere(submit), element("h2", {}, title), content, trouble, buttons);
  const dialog = showDialog(title, body);
  return { attemptHere };
}

function announceChange(notice) {
  document.dispatchEvent(new Event(FIXES_CHANGED));
  showNotice(notice);
}
