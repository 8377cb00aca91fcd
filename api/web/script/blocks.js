// An answer's blocks. The server writes them flat; steps and the team's fixes hold several.

import { codeBox, colouredCode } from "./code.js";
import { element, externalLink } from "./dom.js";
import { fixView } from "./fixes.js";
import { pieces, prose } from "./prose.js";
import { recordLink } from "./record.js";
import { isToRun, warningBox } from "./runbook.js";
import { fetchRecord } from "./server.js";

const squeezed = (text) => text.trim().replace(/\s+/g, " ");
const fixText = (run) => run.flatMap(({ kind, text }) => (kind === "note" ? [] : text)).join("\n");

export function blockViews(blocks, citations) {
  const nodes = [];
  for (const run of runsOf(blocks)) {
    const [{ kind, part, number, fixId, fixAt, unconfirmed, citation: n }] = run;
    const citation = citations.find((one) => one.n === n);
    const fix = { id: fixId, at: fixAt, unconfirmed };
    if (fixId) nodes.push(fixView(citation.recordId, { ...fix, text: fixText(run) }, addRun([], run, citation)));
    else if (part === "warning") {
      const before = nodes.at(-1)?.className === "warning" ? [...nodes.pop().children] : [];
      nodes.push(warningBox(addRun(before, run, citation)));
    } else if (part === "remark" && nodes.at(-1)?.localName === "ol")
      nodes.at(-1).lastChild.append(element("div", { class: "remark" }, addRun([], run, citation)));
    else if (kind === "step")
      listAtEnd(nodes, "ol").append(element("li", { value: number }, addRun([], run, citation)));
    else addRun(nodes, run, citation);
  }
  return nodes;
}

// The blocks that quote one text: a step with its code, a fix, or a field's paragraphs.
function runsOf(blocks) {
  const runs = [];
  for (const block of blocks) {
    const lead = runs.at(-1)?.[0];
    const sameQuote = lead?.citation && lead.citation === block.citation && lead.fixId === block.fixId;
    if (sameQuote && block.kind !== "step") runs.at(-1).push(block);
    else runs.push([block]);
  }
  return runs;
}

function listAtEnd(nodes, tag) {
  if (nodes.at(-1)?.localName !== tag) nodes.push(element(tag));
  return nodes.at(-1);
}

function addRun(nodes, run, citation) {
  const label = citation && { class: "citation", "aria-label": `Source ${citation.n}` };
  const mark = citation && ["\u00a0", recordLink(citation.recordId, `[${citation.n}]`, label, citation)];
  const markedBlock = run.findLast((block) => block.kind !== "code") ?? run.at(-1);
  for (const block of run) {
    const node = blockView(block, citation, block === markedBlock && mark);
    if (block.kind === "bullet") listAtEnd(nodes, "ul").append(element("li", {}, node));
    else nodes.push(node);
  }
  return nodes;
}

function blockView({ kind, text, url, part }, citation, mark) {
  if (kind === "heading") return element("h3", {}, prose(text));
  if (kind === "code") {
    const mayRun = part !== "log" && isToRun(citation?.field);
    const box = mayRun ? wholeCode(text, citation) : codeBox(text, text, { copyable: false });
    return element("div", { class: "cited-code" }, box, mark);
  }
  const content = kind === "link" ? externalLink(url, text) : prose(asWritten(text, citation));
  return element("p", { class: kind === "note" ? "quiet note" : "lines" }, content, mark);
}

// Restores a step's line breaks from its quote: a block is one line, but the lines may be commands.
function asWritten(text, citation) {
  if (!["solutions", "verification", "rollback"].includes(citation?.field)) return text;
  return pieces(citation.quote).find((piece) => squeezed(piece.text) === squeezed(text))?.text ?? text;
}

// Shows code, then replaces it with the record's version, which is coloured and never cut off.
function wholeCode(text, citation) {
  const box = codeBox(text);
  const [isCut, isField] = [text.endsWith(" …"), text === citation?.quote];
  if (citation && (isCut || isField)) {
    fetchRecord(citation.recordId)
      .then((view) => box.replaceWith(fromRecord(view, citation, text.slice(0, -2)) ?? box))
      .catch(() => {}); // It stays readable as it is.
  }
  return box;
}

function fromRecord(view, { field, quote }, start) {
  if (view.tokens[field]) return colouredCode(view, field, { only: field === "sourceCode" ? quote : null });
  const texts = [view.record[field]].flat().filter((item) => typeof item === "string");
  const whole = texts.flatMap(pieces).find((piece) => piece.isCode && piece.text.startsWith(start));
  return whole && codeBox(whole.text);
}
