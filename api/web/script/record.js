// One record in full, with a citation's words marked: on its own page, or over another view.

import { recordAddress, viewAddress } from "./addresses.js";
import { FIXES_CHANGED } from "./changes.js";
import { colouredCode } from "./code.js";
import { sourceName } from "./credit.js";
import { button, element, externalLink, facts, list, quiet, refill, showDialog } from "./dom.js";
import { addFixButton, recordFixesView } from "./fixes.js";
import { marked, prose, richText } from "./prose.js";
import { deprecationView, partsView, stepsView, warningsView } from "./runbook.js";
import { call, fetchRecord } from "./server.js";
import { attempt } from "./status.js";
import { votesView } from "./votes.js";

const CAUSES = [
  ["What it means", "documentation", "text"],
  ["When it happens", "triggerScenarios", "text"],
  ["Common situations", "commonSituations", "text"],
];
const EXAMPLE = [["Example fix", "exampleFix", "code"]];
const REST = [
  ["How to prevent it", "preventionTips", "ul"],
  ["Check before calling", "validationCode", "code"],
  ["Guard against it", "typeGuard", "code"],
  ["Handle it", "tryCatchPattern", "code"],
  ["Raised in", "functionName", "verbatim"],
  ["Raised when", "guardCondition", "verbatim"],
  ["The docstring says", "raisesDoc", "text"],
  ["Source", "sourceCode", "code"],
];

export function recordLink(id, content, attributes, citation) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    attempt(() => openRecord(id, citation));
  };
  return element("a", { href: recordAddress(id), click, ...attributes }, content);
}

async function openRecord(id, citation) {
  const body = element("div", { tabindex: -1 }, recordView(await fetchRecord(id), citation));
  const close = () => dialog.close();
  const notice = element("p", { class: "banner notice", role: "status" }); // The page's own is behind it.
  const dialog = showDialog("Record", button("Close", close, { class: "close" }), body, notice);
  body.querySelector("mark")?.scrollIntoView({ block: "center" });
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  // A record that was made for a fix goes with it.
  const redraw = () => fetchRecord(id).then((view) => refill(body, recordView(view, citation)), close);
  document.addEventListener(FIXES_CHANGED, redraw);
  dialog.addEventListener("close", () => document.removeEventListener(FIXES_CHANGED, redraw));
}

export async function recordPage(encodedId) {
  const view = await call(`/api/page/records/${encodedId}`);
  return { title: view.title ?? view.record.errorMessage, content: recordView(view) };
}

function recordView(view, citation) {
  const { record } = view;
  const quoteIn = (field) => (citation?.field === field ? citation.quote : null);
  const sections = (rows) =>
    rows
      .filter(([, field]) => record[field]?.length)
      .map(([title, field, kind]) => [element("h3", {}, title), fieldView(view, field, kind, quoteIn(field))]);
  const match = { id: record.id, repo: record.repo, title: view.title, message: record.errorMessage };
  return element(
    "article",
    { class: "record" },
    deprecationView(view),
    headView(view, quoteIn),
    warningsView(view, quoteIn),
    recordFixesView(view, quoteIn("teamFixes"), { unconfirmed: false }),
    sections(CAUSES),
    stepsView(view, quoteIn),
    sections(EXAMPLE),
    partsView(view.asides, quoteIn),
    sections(REST),
    recordFixesView(view, quoteIn("teamFixes"), { unconfirmed: true }),
    ownKeysView(view.ownKeys),
    creditView(view),
    element(
      "div",
      { class: "actions" },
      view.source !== "team" && votesView(record.id),
      addFixButton({ match, isKnown: true }),
      element("a", { href: viewAddress("about", { id: record.id }) }, "Ask about this error"),
    ),
  );
}

function headView({ record, source, title, owner, url, sourceUrl, otherMessages, otherCodes }, quoteIn) {
  const project = element("a", { href: viewAddress("records", { repo: record.repo, source }) }, record.repo);
  const status = record.httpStatus && `HTTP ${record.httpStatus}`;
  const message = marked(record.errorMessage, quoteIn("errorMessage"));
  const others = otherMessages.filter((other) => other !== record.errorMessage);
  const messages = [title && title !== record.errorMessage && message, ...others].filter(Boolean);
  const place = record.filePath && [record.filePath, record.lineNumber].filter(Boolean).join(":");
  const links = facts(
    (place || sourceUrl) && externalLink(sourceUrl, marked(place || sourceUrl, quoteIn("filePath"))),
    url && externalLink(url, url),
    owner && `Owner: ${owner}`,
  );
  const tags = [...new Set([...(record.tags ?? []), record.backgroundTag])].filter(Boolean);
  return [
    quiet(facts(project, record.severity, record.errorClass, record.errorCode, ...otherCodes, status)),
    element("h2", { class: !title && "message" }, title ? marked(title, quoteIn("title"), prose) : message),
    list("ul", { class: "messages" }, messages),
    links.length > 0 && element("p", {}, links),
    list("ul", { class: "tags", "aria-label": "Tags" }, tags),
  ];
}

function fieldView(view, field, kind, quote) {
  const value = view.record[field];
  if (kind === "code") return colouredCode(view, field, { quote });
  if (kind === "verbatim") return element("p", {}, element("code", {}, marked(value, quote)));
  if (kind === "text") return richText(value, quote);
  const items = value.map((item) => richText(item, quote));
  return list(kind, {}, items);
}

function ownKeysView(keys) {
  const shown = (value) => (typeof value === "string" ? externalLink(value, value) : JSON.stringify(value));
  const pairs = Object.entries(keys).map(([key, value]) => [element("dt", {}, key), element("dd", {}, shown(value))]);
  return pairs.length > 0 && [element("h3", {}, "More in this record"), element("dl", {}, pairs)];
}

function creditView({ record, source, unconfirmed, aiAssisted, reproducedWith, errlookupUrl }) {
  const date = record.analyzedAt ? ` of ${record.analyzedAt.slice(0, 10)}` : "";
  const credit = facts(
    aiAssisted ? `ErrLookup's AI-assisted analysis${date}` : sourceName({ source, unconfirmed }),
    reproducedWith && `reproduced and fixed with ${reproducedWith}`,
    element("a", { href: recordAddress(record.id) }, "Link to this record"),
    errlookupUrl && externalLink(errlookupUrl, "On ErrLookup"),
  );
  return element("p", { class: "quiet note" }, credit);
}
