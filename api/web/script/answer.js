// An answer: its verdict, its text, the other candidates, and what the reader can do with it.

import { viewAddress } from "./addresses.js";
import { blockViews } from "./blocks.js";
import { copyButton } from "./code.js";
import { element, list, row, smallButton } from "./dom.js";
import { addFixButton } from "./fixes.js";
import { logView } from "./log.js";
import { chainView, explainedFailure, likelihood, othersView, outcomeOf } from "./matches.js";
import { pasteView } from "./paste.js";
import { call } from "./server.js";
import { votesView } from "./votes.js";

// `paste` is the text that the answer's spans refer to, and `fixFor` what a new fix would be for.
// `given` says how the record was chosen, if not by a search. `choose(match)` opens another record.
export function answerView(answer, { paste, fixFor, given, choose, withOthers, addMore }) {
  if (answer.candidates?.length) return unsureView(answer, { paste, fixFor, given, choose, addMore });
  const [first] = answer.matches;
  const chain = answer.matches.filter((match, n) => !n || match.role === "wrapper");
  const blocks = answer.blocks.filter((block) => !block.restatesMatches);
  // Warnings and people's fixes come before all else but the opening lines.
  const opening = blocks.findIndex((block) => !["warning", "log"].includes(block.part));
  const isUrgent = (block) => block.part === "warning" || (block.fixId && !block.unconfirmed);
  const leading = Math.max(opening, blocks.findLastIndex(isUrgent)) + 1;
  const log = logView(answer, paste);
  const isList = blocks[0].kind === "heading"; // Of many errors, so no one record takes a vote or a fix.
  const reason = given ?? (first && `${likelihood(first.score)}: ${first.why}`);
  return element(
    "article",
    { class: `answer ${answer.verdict}` },
    verdictView(answer, reason),
    blockViews(blocks.slice(0, leading), answer.citations),
    first && paste && !log && pasteView(paste, chain),
    first && (first.span || !paste) && chainView(chain),
    blockViews(blocks.slice(leading), answer.citations),
    log,
    withOthers && othersView(answer, choose),
    !isList && actionsView(answer, chain, fixFor),
  );
}

function verdictView(answer, reason) {
  const [name, label] = outcomeOf({ ...explainedFailure(answer), verdict: answer.verdict });
  return element("div", { class: `verdict is-${name}` }, element("h2", {}, label), element("bdi", {}, reason));
}

// Only the candidates, each with a button: their steps are for whoever opens one.
function unsureView(answer, { paste, fixFor, given, choose, addMore }) {
  const { blocks, citations } = answer;
  const candidates = answer.matches.filter(({ id }) => answer.candidates.includes(id));
  const items = candidates.map((match) => [
    blockViews([{ ...blocks.find((block) => block.candidate === match.id), kind: "text" }], citations),
    smallButton("Ask about this one", () => choose(match)),
  ]);
  const own = blocks.filter((block) => !block.restatesMatches);
  const opening = own.findIndex((block) => block.part !== "log") + 1;
  const log = logView(answer, paste);
  return element(
    "article",
    { class: "answer unsure" },
    verdictView(answer, given),
    blockViews(own.slice(0, opening), citations),
    list("ol", { class: "candidates" }, items),
    blockViews(own.slice(opening), citations),
    log,
    addMore && !log && row(smallButton(answer.failure ? "Paste more of the log" : "Paste the error", addMore)),
    actionsView(answer, candidates, fixFor),
  );
}

function actionsView({ verdict, intent, chosen, warnings = [], matches: [first] }, records, fixFor) {
  const ids = records.map(({ id }) => id);
  const warning = [...new Set(warnings.map(({ recordId }) => recordId))].filter((id) => !ids.includes(id));
  const link = first && location.origin + viewAddress("answer", { id: ids, verdict, intent, chosen, warning });
  // A wrapper's record would carry the fix to every error that it wraps.
  const isKnown = verdict === "answered" && first?.role !== "wrapper";
  return element(
    "div",
    { class: "actions" },
    verdict === "answered" && first && first.source !== "team" && votesView(first.id),
    addFixButton({ match: first, ...fixFor, isKnown }),
    link && copyButton("Copy link", link, "It names the records, and holds nothing of your paste"),
  );
}

// The view of a shared link.
export async function sharedAnswer(parameters) {
  const answer = await call(`/api/page/answer?${parameters}`);
  const askAbout = element("a", { href: viewAddress("about", { id: answer.matches[0].id }) }, "Ask about this error");
  const choose = ({ id }) => location.assign(viewAddress("about", { id }));
  const view = answerView(answer, { given: "Passed on by a link, without the paste", choose });
  return {
    title: answer.matches[0].title ?? answer.matches[0].message,
    content: [view, answer.verdict === "answered" && element("p", {}, askAbout)],
  };
}
