// One record in full, with a citation's words marked.

import { codeBlock, element, externalLink, marked } from "./dom.js";
import { recordAddress } from "./server.js";

const SECTIONS = [
  ["What it means", "documentation", "p"],
  ["When it happens", "triggerScenarios", "p"],
  ["Common situations", "commonSituations", "p"],
  ["What to do", "solutions", "ol"],
  ["Example fix", "exampleFix", "code"],
  ["How to prevent it", "preventionTips", "ul"],
  ["Check before calling", "validationCode", "code"],
  ["Guard against it", "typeGuard", "code"],
  ["Handle it", "tryCatchPattern", "code"],
  ["Raised in", "functionName", "p"],
  ["Raised when", "guardCondition", "p"],
  ["The docstring says", "raisesDoc", "p"],
  ["Source", "sourceCode", "code"],
];

export function recordView(view, citation) {
  const { record } = view;
  const quoteIn = (field) => (citation?.field === field ? citation.quote : null);
  const body = (field, kind) => {
    const quote = quoteIn(field);
    if (kind === "code") return codeBlock(view, field, { quote });
    if (kind === "p") return element("p", { class: "paragraphs" }, marked(record[field], quote));
    return element(kind, {}, record[field].map((item) => element("li", {}, marked(item, quote))));
  };
  const facts = [record.repo, record.severity, record.errorClass, record.errorCode].filter(Boolean);
  const place = [record.filePath, record.lineNumber].filter(Boolean).join(":");
  const date = record.analyzedAt ? ` of ${record.analyzedAt.slice(0, 10)}` : "";
  return element(
    "article",
    { class: "record" },
    element("p", { class: "quiet" }, facts.join(" · ")),
    element("h2", { class: "message" }, marked(record.errorMessage, quoteIn("errorMessage"))),
    place && element("p", {}, externalLink(view.sourceUrl, element("span", {}, marked(place, quoteIn("filePath"))))),
    SECTIONS.filter(([, field]) => record[field]?.length).map(([title, field, kind]) => [
      element("h3", {}, title),
      body(field, kind),
    ]),
    element(
      "p",
      { class: "quiet" },
      view.aiAssisted && `ErrLookup's AI-assisted analysis${date}. `,
      element("a", { href: recordAddress(record.id) }, "Link to this record"),
      view.errlookupUrl && [" · ", externalLink(view.errlookupUrl, "On ErrLookup")],
    ),
  );
}
