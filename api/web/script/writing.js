// The dialogs in which something is written to the server.

import { announceChange } from "./changes.js";
import { button, element, fill, form, row, showDialog } from "./dom.js";
import { guardedCall } from "./server.js";
import { showProblem, troubleView } from "./status.js";

const MASK = "[masked]";

// It stays open, with what was typed, until `write` returns what to tell the user.
// `choices` are more buttons, which may `submit` with an argument for it.
export function writeDialog(title, content, verb, write, choices) {
  const trouble = element("p", { class: "trouble", role: "alert" });
  const confirm = element("button", { class: "primary confirm" }, verb);
  let running = 0;
  async function attemptHere(job) {
    fill(trouble);
    body.ariaBusy = confirm.ariaDisabled = ++running > 0; // A disabled button would drop the focus.
    await job().catch((error) =>
      dialog.open ? fill(trouble, troubleView(error.message)) : showProblem(error.message),
    );
    body.ariaBusy = confirm.ariaDisabled = --running > 0;
  }
  async function submit(choice) {
    if (running) return;
    await attemptHere(async () => {
      const notice = await write(choice);
      if (!notice && !dialog.open) throw new Error("That wasn't done. Open it again to see why.");
      if (!notice) return;
      dialog.close();
      announceChange(notice);
    });
  }
  const cancel = button("Cancel", () => dialog.close());
  const body = form(submit, element("h2", {}, title), content, trouble, row(confirm, choices, cancel));
  // The second half of a double click would confirm what the first has only just brought up.
  body.lastChild.addEventListener("click", ignoreDoubleClick, { capture: true });
  const dialog = showDialog(title, body);
  return { attemptHere, submit, setVerb: (text) => fill(confirm, text) };
}

function ignoreDoubleClick(event) {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

// For a fix's text. `save` gets {text, asTyped}, once the writer has seen what would be masked.
// `isReady` may hold it back before that.
export function textDialog(title, field, content, save, isReady = () => true) {
  const masking = element("section", { class: "attention masking", tabindex: -1, "aria-labelledby": "masking" });
  const choices = [
    element("button", { class: "primary if-masking" }, "Save masked"),
    button("Save as typed", () => dialog.submit(true), { class: "if-masking" }),
  ];
  let shownFor = null;
  field.addEventListener("input", () => {
    shownFor = null;
    fill(masking);
  });
  async function write(asTyped = false) {
    if (!(await isReady())) return null;
    const text = field.value;
    if (text === shownFor) return save({ text, asTyped });
    const { maskedText } = await guardedCall("/api/fixes/preview", { body: { text } });
    if (text !== field.value) return write();
    if (!maskedText) return save({ text });
    shownFor = text;
    fill(masking, maskingView(text, maskedText)).focus();
    masking.parentNode.lastChild.scrollIntoView({ block: "nearest" });
    return null;
  }
  const dialog = writeDialog(title, [content, masking], "Save", write, choices);
  return dialog;
}

// Only the lines that change, so that they aren't lost in a long text.
function maskingView(typed, masked) {
  const linesOnlyIn = (text, other) => {
    const others = new Set(other.split("\n").map((line) => line.trim()));
    return text.split("\n").filter((line) => line.trim() && !others.has(line.trim()));
  };
  const after = masked.split("\n").filter((line) => line.includes(MASK));
  const marked = after
    .join("\n")
    .split(MASK)
    .map((part, n) => [n > 0 && element("mark", {}, MASK), part]);
  return [
    element("h3", { id: "masking" }, "Part of this looks like a secret"),
    element("p", {}, "You typed:"),
    element("pre", {}, linesOnlyIn(typed, masked).join("\n")),
    element("p", {}, "Masked, it reads:"),
    element("pre", {}, marked),
  ];
}
