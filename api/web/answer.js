// An answer: its verdict, chain, text and other candidates.

import { codeBlock, codeBox, element, externalLink, prose } from "./dom.js";
import { pasteView } from "./paste.js";
import { fetchRecord, recordAddress } from "./server.js";

const shorten = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

export const VERDICTS = { answered: "Answered", unsure: "Not sure", "no-match": "No match" };
const LISTS = { step: "ol", bullet: "ul" };
const percent = (score) => (score < 0.01 ? "under 1%" : `${Math.min(99, Math.round(100 * score))}%`);

// `open(id, citation)` shows a record. A follow-up's `asked` is shown above its answer.
export function answerView(answer, { paste, asked, open }) {
  const recordLink = (id, citation, attributes, ...content) => {
    const click = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      open(id, citation);
    };
    return element("a", { href: recordAddress(id), click, ...attributes }, content);
  };
  const matchLink = (match) => recordLink(match.id, null, { class: "message" }, shorten(match.message, 200));
  const [first, ...rest] = answer.matches;
  const wrappers = rest.filter((match) => match.role === "wrapper");
  // The chain and the candidates are drawn from the matches, rather than told.
  const [lead, ...blocks] = answer.blocks.filter((block) => !block.restatesMatches);
  return element(
    "article",
    { class: `answer ${answer.verdict}`, tabindex: -1 },
    asked && element("p", { class: "asked" }, shorten(asked, 300)),
    element(
      "div",
      { class: "verdict" },
      element("h2", {}, VERDICTS[answer.verdict]),
      first && element("span", {}, `${percent(first.score)} likely: ${first.why}`),
    ),
    blockViews([lead], answer, recordLink),
    first && paste && pasteView(paste, answer.matches),
    paste && wrappers.length > 0 && chainView(first, wrappers, matchLink),
    blockViews(blocks, answer, recordLink),
    candidatesView(answer.matches, matchLink),
  );
}

function blockViews(blocks, answer, recordLink) {
  const nodes = [];
  for (const block of blocks) {
    const citation = answer.citations.find(({ n }) => n === block.citation);
    const mark = citation && [
      " ",
      recordLink(citation.recordId, citation, { class: "citation", "aria-label": `Source ${citation.n}` }, `[${citation.n}]`),
    ];
    const list = LISTS[block.kind];
    if (list) {
      if (nodes.at(-1)?.localName !== list) nodes.push(element(list));
      nodes.at(-1).append(element("li", {}, prose(block.text), mark));
    } else if (block.kind === "heading") {
      nodes.push(element("h3", {}, block.text));
    } else if (block.kind === "code") {
      nodes.push(element("div", { class: "cited-code" }, colouredLater(block.text, citation), mark));
    } else {
      const text = block.kind === "link" ? externalLink(block.url, block.text) : prose(block.text);
      nodes.push(element("p", { class: block.kind === "note" ? "quiet source" : "paragraphs" }, text, mark));
    }
  }
  return nodes;
}

function colouredLater(text, citation) {
  const plain = codeBox(text, text);
  if (citation) {
    fetchRecord(citation.recordId)
      .then((view) => plain.replaceWith(codeBlock(view, citation.field, { only: citation.quote })))
      .catch(() => {}); // It stays readable without colours.
  }
  return plain;
}

function chainView(root, wrappers, matchLink) {
  const links = [...wrappers].reverse().map((match) => ["Wrapper", match]);
  links.push([root.role === "wrapper" ? "Innermost known" : "Root cause", root]);
  const items = links.map(([role, match]) =>
    element("li", {}, element("span", { class: "role" }, role), matchLink(match), element("span", { class: "quiet" }, match.repo)),
  );
  return element("section", {}, element("h3", {}, "From wrapper to root cause"), element("ol", { class: "chain" }, items));
}

function candidatesView(matches, matchLink) {
  const items = matches.map((match, n) => {
    if (!n || match.role === "wrapper") return null;
    const places = match.otherPlaces ? `, also in ${match.otherPlaces} other files` : "";
    return element(
      "li",
      { value: n + 1 },
      matchLink(match),
      element("div", { class: "quiet" }, `${percent(match.score)} likely · ${match.repo}${places} · ${match.why}`),
    );
  });
  if (!items.some(Boolean)) return null;
  return element("section", { class: "candidates" }, element("h3", {}, "Other candidates"), element("ol", {}, items));
}
