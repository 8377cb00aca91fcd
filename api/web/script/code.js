// Code, in colour where the server gave it any, with a button that copies it.

import { button, element } from "./dom.js";

export function copyButton(label, text, title) {
  async function click() {
    node.textContent = (await copy(text, node)) ? "Copied" : "Copying is blocked";
    setTimeout(() => (node.textContent = label), 2000);
  }
  const node = button(label, click, { class: "small", title });
  return node;
}

async function copy(text, near) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain http has no clipboard, except on localhost.
    const field = element("textarea", { class: "unseen", readonly: true });
    field.value = text;
    near.after(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    near.focus();
    return copied;
  }
}

export function codeBox(text, content = text, { copyable = true } = {}) {
  const pre = element("pre", { tabindex: 0 }, element("code", {}, content));
  return element("div", { class: "code" }, pre, copyable && copyButton("Copy", text));
}

// A record's code field in colour. `only` shows a part of it; `quote` marks one.
export function colouredCode(view, field, { only, quote } = {}) {
  const code = view.record[field];
  const linesOf = (part) => {
    const first = code.slice(0, Math.max(0, code.indexOf(part))).split("\n").length - 1;
    return [first, first + part.split("\n").length];
  };
  const lines = [[]];
  for (const [colour, text] of view.tokens[field]) {
    text.split("\n").forEach((piece, n) => {
      if (n) lines.push([]);
      lines.at(-1).push(colour ? element("span", { class: colour }, piece) : piece);
    });
  }
  const isSource = field === "sourceCode";
  const { sourceCodeStart, lineNumber } = view.record;
  const derivedStart = lineNumber && view.raisingLine != null ? lineNumber - view.raisingLine : null;
  const start = isSource ? (sourceCodeStart ?? derivedStart) : null;
  const [from, to] = quote ? linesOf(quote) : [0, 0];
  const rows = lines.map((pieces, n) => {
    const raises = isSource && n === view.raisingLine;
    const attributes = { class: raises ? "line raises" : "line", "data-number": start && start + n };
    const content = n >= from && n < to ? element("mark", {}, pieces) : pieces;
    return element("span", { ...attributes, title: raises && "Raised here" }, content, "\n");
  });
  return codeBox(only ?? code, only ? rows.slice(...linesOf(only)) : rows);
}
