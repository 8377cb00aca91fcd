// A record's text, in which only `code spans` and fenced code are markup.

import { codeBox } from "./code.js";
import { element } from "./dom.js";

const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})/;

// A span's closing backticks are as many as its opening ones.
export function prose(text) {
  const parts = text.split(/(?<!`)(`{1,9})(?!`)(.+?)(?<!`)\1(?!`)/s);
  return parts.map((part, n) => [part, null, part && element("code", {}, part.trim())][n % 3]);
}

// `draw` is given the pieces: `prose`, or `String` for text whose backticks are its own.
export function marked(text, quote, draw = String) {
  const at = quote ? text.indexOf(quote) : -1;
  if (at < 0) return draw(text);
  return [draw(text.slice(0, at)), element("mark", {}, draw(quote)), draw(text.slice(at + quote.length))];
}

// Paragraphs and fenced code, as {text, isCode}.
export function pieces(text) {
  const found = [];
  let fence = null;
  let lines = [];
  const end = () => {
    if (lines.length) found.push({ text: lines.join("\n"), isCode: Boolean(fence) });
    lines = [];
  };
  for (const line of text.split(/\r?\n/)) {
    const [whole, indent, marks] = FENCE.exec(line) ?? [];
    if (fence ? marks?.startsWith(fence.marks) && whole === line.trimEnd() : marks) {
      end();
      fence = fence ? null : { indent, marks };
    } else if (fence) {
      lines.push(line.startsWith(fence.indent) ? line.slice(fence.indent.length) : line);
    } else if (line.trim()) {
      lines.push(line);
    } else {
      end();
    }
  }
  end();
  return found;
}

// A whole field, or an item of one. A quote of it may run over several pieces.
export function richText(text, quote, codeOptions) {
  const quoted = quote && text.includes(quote) ? pieces(quote).map((piece) => piece.text) : [];
  return pieces(text).map(({ text, isCode }) => {
    const part = quoted.includes(text) ? text : quoted.at(-1);
    if (isCode) return codeBox(text, marked(text, part), codeOptions);
    return element("p", { class: "lines" }, marked(text, part, prose));
  });
}
