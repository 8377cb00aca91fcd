// Building blocks. Text enters the page only as text nodes, never as HTML.

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export function externalLink(url, text) {
  if (!/^https?:\/\//i.test(url ?? "")) return text;
  return element("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text);
}

// Text with `code spans`. The closing fence is as long as the opening one.
export function prose(text) {
  const parts = text.split(/(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/s);
  return parts.map((part, n) => [part, null, part && element("code", {}, part.trim())][n % 3]);
}

export function marked(text, quote) {
  const at = quote ? text.indexOf(quote) : -1;
  if (at < 0) return prose(text);
  return [prose(text.slice(0, at)), element("mark", {}, prose(quote)), prose(text.slice(at + quote.length))];
}

function copyButton(text) {
  const button = element("button", { type: "button", class: "copy", click: copy }, "Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Plain http has no clipboard, except on localhost.
      getSelection().selectAllChildren(button.parentElement.querySelector("pre"));
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  }
  return button;
}

// A record's code field in colour. `only` shows a part of it; `quote` marks one.
export function codeBlock(view, field, { only, quote } = {}) {
  const code = view.record[field];
  const linesOf = (part) => {
    const first = code.slice(0, Math.max(0, code.indexOf(part))).split("\n").length - 1;
    return [first, first + part.split("\n").length];
  };
  const lines = [[]];
  for (const [colour, text] of view.tokens[field] ?? [["", code]]) {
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
  return codeBox(only ? rows.slice(...linesOf(only)) : rows, only ?? code);
}

export function codeBox(content, text) {
  const pre = element("pre", { tabindex: 0 }, element("code", {}, content));
  return element("div", { class: "code" }, pre, copyButton(text));
}
