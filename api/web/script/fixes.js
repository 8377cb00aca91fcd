// The team's own fixes: adding, confirming, editing and deleting them.

import { recordAddress } from "./addresses.js";
import { announceChange, expectChange, redraw } from "./changes.js";
import { recordName } from "./credit.js";
import { $, element, facts, fill, quiet, row, smallButton } from "./dom.js";
import { fingerprint, forgetDraft, keepDialogDraft, readDraft, readDrafts } from "./drafts.js";
import { richText } from "./prose.js";
import { deprecationView, warningsView } from "./runbook.js";
import { fetchFixes, fetchRecord, guardedCall, ifStatus, requireWrites } from "./server.js";
import { attempt, isIdle, showNotice } from "./status.js";
import { browser } from "./storage.js";
import { votesView } from "./votes.js";
import { textDialog, writeDialog } from "./writing.js";

const WHO_SEES = "Everyone who can ask this server will see it first, and may run it.";
const DISCARDED = "Your text is discarded.";
const fixPath = (id) => `/api/fixes/${encodeURIComponent(id)}`;
const labelled = (text, field) => element("label", {}, text, field);
const textField = () => element("textarea", { rows: 7, required: true, spellcheck: "false", autofocus: true });
const nameField = () => element("input", { value: browser.get("author"), autocomplete: "name", maxlength: 100 });
const editDraft = (id) => `edit:${id}`;
const fetchFix = async (recordId, id) => (await fetchFixes(recordId)).find((fix) => fix.id === id);

// `fix` is {id, at, text, unconfirmed}. Its `at` tells the text that is shown from any other.
export function fixView(recordId, fix, content) {
  const actions = element(
    "div",
    { class: "actions" },
    votesView(recordId, fix),
    fix.unconfirmed && smallButton("Confirm", () => attempt(() => confirmFix(recordId, fix))),
    smallButton("Edit", () => attempt(() => editFix(recordId, fix))),
    smallButton("Delete", () => deleteFix(recordId, fix)),
  );
  const shown = { "data-record": recordId, "data-id": fix.id, "data-at": fix.at };
  if (fix.unconfirmed) shown["data-unconfirmed"] = "";
  return element("section", { class: "fix", ...shown }, content, actions);
}

// A record's fixes under their heading: people's and confirmed ones, or else the `unconfirmed` ones.
export function recordFixesView({ record, teamFixes }, quote, { unconfirmed }) {
  const fixes = teamFixes.filter(({ agent, confirmedAt }) => (agent && !confirmedAt) === unconfirmed);
  const [one, many] = unconfirmed
    ? ["Unconfirmed fix by a coding agent", "Unconfirmed fixes by coding agents"]
    : ["Your team's fix", "Your team's fixes"];
  return [
    fixes.length > 0 && element("h3", {}, fixes[1] ? many : one),
    fixes.map((fix) => fixView(record.id, { ...fix, unconfirmed }, [richText(fix.text, quote), byline(fix)])),
  ];
}

function byline({ author, agent, at, confirmedAt, confirmedBy }) {
  const confirmed = confirmedAt && `confirmed${confirmedBy ? ` by ${confirmedBy}` : ""} on ${confirmedAt.slice(0, 10)}`;
  return quiet(facts(author, agent && "written by a coding agent", at.slice(0, 10), confirmed));
}

async function confirmFix(recordId, fix) {
  const view = await fetchRecord(recordId).catch(ifStatus(404));
  const name = nameField();
  async function confirm() {
    const by = name.value.trim() || null;
    browser.set("author", by);
    try {
      await guardedCall(`${fixPath(fix.id)}/confirm`, { body: { by, at: fix.at } });
      return "The fix is confirmed.";
    } catch (error) {
      if (![404, 409].includes(error.status)) throw error;
      expectChange(fix);
      return `Someone has ${error.status === 409 ? "edited" : "deleted"} that fix, so it wasn't confirmed.`;
    }
  }
  const advice = element("p", {}, "A coding agent wrote it. Confirm it only if you know that it is right and safe.");
  const warnings = view && [deprecationView(view), warningsView(view, () => null)];
  const text = [element("h3", {}, "The fix"), element("pre", {}, fix.text)];
  const content = [advice, warnings, text, labelled("Your name (optional)", name), quiet(WHO_SEES)];
  writeDialog("Confirm this fix?", content, "Confirm", confirm);
}

// For the `error` that was pasted, or its `failure` from 1, or else for all that the record `match` answers.
// `isKnown` says that this record answered. A gap's `message` is drafted already.
export const addFixButton = (target) => smallButton("Add our fix", () => addFix(target));

function addFix(target) {
  const { match, failure, message, isKnown } = target;
  const error = target.error ?? message;
  const text = textField();
  const author = nameField();
  const own = ownErrorFields(error, failure, message, () => update());
  // A question in plain words has no message of its own to tie the fix to.
  const isPasted = Boolean(error) && (!isKnown || Boolean(failure || match.matchedText));
  const choice = (checked) => element("input", { type: "radio", name: "reach", checked, change: () => update() });
  const [narrow, wide, whole] = [isPasted, false, !isPasted].map(choice);
  const option = (field, ...words) => element("label", { class: "option" }, field, ...words);
  const wider = option(wide, "This message with any values, in any place");
  const record = match && [recordName(match), " in ", element("bdi", {}, match.repo)];
  const choices = element(
    "fieldset",
    {},
    element("legend", {}, "Give this fix for"),
    error && [option(narrow, "This error only"), wider],
    match && option(whole, "Every error that this record answers: ", record),
  );
  // Many errors have the same nearest record, and an error's nearest record can change.
  const draft = `add:${fingerprint(error ?? match?.id ?? "")}:${failure ?? 1}`;
  const restored = keepDialogDraft(draft, [text, author, narrow, wide, whole, ...own.fields], {
    startOver: () => addFix(target),
  });

  async function save(written) {
    const about = whole.checked ? { about: match.id } : { ...own.values(), widen: wide.checked };
    const name = author.value.trim() || null;
    const saved = await guardedCall("/api/fixes", { body: { ...about, ...written, author: name } });
    browser.set("author", name);
    forgetDraft(draft);
    return savedNotice(saved);
  }

  const content = [
    restored,
    choices,
    own.node,
    labelled("What fixed it? Put commands between lines of ```", text),
    labelled("Your name (optional)", author),
    quiet(WHO_SEES),
  ];
  // A draft may be older than its record's removal.
  if (!match && whole.checked) [narrow.checked, whole.checked] = [true, false];
  const { attemptHere } = textDialog("Add our fix", text, content, save, () => whole.checked || own.isSeen());

  function update() {
    own.node.hidden = own.node.disabled = whole.checked;
    own.appliesTo.hidden = wide.checked;
    wider.hidden = !own.canWiden() && !wide.checked;
    choices.hidden = !match && wider.hidden; // One option is no choice.
    if (!whole.checked && !own.isDrafted()) attemptHere(own.draft);
  }
  update();
  if (whole.checked) attemptHere(requireWrites);
}

function savedNotice({ recordId, appliesTo = "It applies to every error that the record answers." }) {
  const link = () => element("a", { href: recordAddress(recordId) }, "this record");
  return () => ["Your fix is saved, in ", link(), ". ", appliesTo];
}

// What the fix is tied to, which the server drafts from the paste for the user to correct.
function ownErrorFields(error, failure, given, onDrafted) {
  const message = element("textarea", { rows: 2, required: true, spellcheck: "false" });
  message.value = given ?? "";
  const repo = element("input", { list: "repos", value: $("repo").value, spellcheck: "false" });
  const hint = "Put {name} where the text varies, and take out what is private. Nothing else of the paste is kept.";
  const masked = element("p", { class: "attention", role: "status" });
  const appliesTo = element("p", { class: "applies-to" });
  const draftOf = (body) => guardedCall("/api/fixes/draft", { body });
  const placeholders = (text) => text.match(/\{\w+\}/g)?.length ?? 0;
  const parts = [labelled("The error's message", message), masked, appliesTo, quiet(hint)];
  let drafted, seen;

  async function draft() {
    drafted = await draftOf({ error, failure });
    seen = drafted.message;
    message.value ||= seen;
    fill(appliesTo, drafted.appliesTo);
    onDrafted();
  }

  // The server masks a corrected message too. If it would, the writer sees that first.
  async function isSeen() {
    fill(masked);
    if (!drafted) await draft();
    if (message.value === seen) return true;
    const kept = (await draftOf({ error: message.value, reach: drafted.reach })).message;
    if (placeholders(kept) <= placeholders(message.value)) return true;
    message.value = seen = kept;
    message.dispatchEvent(new Event("input"));
    message.focus();
    fill(masked, "A secret or a value in the message has become a placeholder. Check it, and save again.");
    return false;
  }

  return {
    node: element("fieldset", {}, parts, labelled("Project (optional)", repo)),
    fields: [message, repo],
    appliesTo,
    values: () => ({ error: message.value, reach: drafted.reach, repo: repo.value.trim() || null }),
    isDrafted: () => Boolean(drafted),
    canWiden: () => drafted?.canWiden,
    draft,
    isSeen,
  };
}

async function editFix(recordId, shown) {
  const { id } = shown;
  const draft = editDraft(id);
  const view = await fetchRecord(recordId).catch(ifStatus(404));
  let fix = view?.teamFixes.find((one) => one.id === id); // As the writer last saw it.
  if (!fix && !readDraft(draft)) return announceChange("That fix has been deleted.");
  // The text that the edit began from, and what it takes to make the record again.
  const about = readDraft(draft)?.about ?? {
    recordId,
    id,
    at: fix.at,
    error: view.record.errorMessage,
    repo: view.record.repo,
    reach: view.record.whyerrReach,
  };
  const text = textField();
  text.value = fix?.text ?? "";
  const startOver = () => (fix ? attempt(() => editFix(recordId, fix)) : showNotice(DISCARDED));
  const restored = keepDialogDraft(draft, [text], { about, startOver });
  const theirs = theirsPanel();

  function showConflict() {
    dialog.setVerb(fix ? "Replace it with mine" : "Save as a new fix");
    showTheirs(theirs, fix, fix ? "Saving yours replaces it." : "Your text is still here. Saving it makes a new fix.");
  }

  async function replace(written) {
    [shown, fix].forEach(expectChange);
    const body = { ...written, at: fix.at };
    if (await guardedCall(fixPath(id), { method: "PUT", body }).catch(ifStatus(404, 409))) return "The fix is changed.";
    fix = await fetchFix(recordId, id);
    showConflict();
    redraw();
    return null;
  }

  // A record that was made for a fix has gone with it.
  async function addAnew(written) {
    const add = (where) => guardedCall("/api/fixes", { body: { ...where, ...written, author: browser.get("author") } });
    const { error, repo, reach } = about;
    return savedNotice((await add({ about: recordId }).catch(ifStatus(404))) ?? (await add({ error, repo, reach })));
  }

  async function save(written) {
    const notice = await (fix ? replace(written) : addAnew(written));
    if (notice) forgetDraft(draft);
    return notice;
  }

  const sides = element("div", { class: "sides" }, labelled("What fixed it?", text), theirs);
  const note = fix?.agent ? "A coding agent wrote this fix. A new text is unconfirmed until you confirm it." : WHO_SEES;
  const dialog = textDialog("Edit our fix", text, [restored, sides, quiet(note)], save);
  if (fix?.at !== about.at) showConflict();
}

function deleteFix(recordId, shown) {
  const theirs = theirsPanel();
  let fix = shown;
  async function erase() {
    expectChange(fix);
    const path = `${fixPath(fix.id)}?${new URLSearchParams({ at: fix.at })}`;
    const refusal = await guardedCall(path, { method: "DELETE" })
      .catch(ifStatus(404)) // It is gone already.
      .catch((error) => error);
    if (!refusal) {
      forgetDraft(editDraft(fix.id));
      return "The fix is deleted.";
    }
    const other = refusal.status === 409 && (await fetchFix(recordId, fix.id));
    if (!other) throw refusal;
    fix = other;
    dialog.setVerb("Delete it anyway");
    showTheirs(theirs, fix, "It has not been deleted.");
    redraw();
    return null;
  }
  const warning = element("p", {}, "It is erased for everyone, and can't be brought back.");
  const dialog = writeDialog("Delete this fix?", [warning, theirs], "Delete", erase);
}

const theirsPanel = () => element("section", { class: "attention theirs", tabindex: -1, "aria-labelledby": "theirs" });

// It takes the focus, so that a second Enter doesn't pass over it.
function showTheirs(panel, fix, advice) {
  const heading = fix ? "Someone has changed this fix. It now says:" : "Someone has deleted this fix";
  fill(panel, element("h3", { id: "theirs" }, heading), fix && element("pre", {}, fix.text), element("p", {}, advice));
  panel.focus();
}

// No Edit button leads to the unsaved edit of a fix that is gone, so it would stay in the tab unseen.
export async function offerOrphanedEdit() {
  for (const { about } of readDrafts(editDraft(""))) {
    if (!isIdle() || (await fetchFix(about.recordId, about.id)) || !isIdle()) continue;
    const open = () => attempt(() => editFix(about.recordId, about));
    const discard = () => {
      forgetDraft(editDraft(about.id));
      showNotice(DISCARDED);
    };
    showNotice(() => [
      "A fix that you were editing has been deleted.",
      row(smallButton("Open my text", open), smallButton("Discard it", discard)),
    ]);
  }
}
