// An answer: its verdict, its text, the other candidates, and what the reader can do with it.

import { viewAddress } from "./addresses.js";
import { blockViews } from "./blocks.js";
import { copyButton } from "./code.js";
import { element, smallButton } from "./dom.js";
import { addFixButton } from "./fixes.js";
import { VERDICTS, candidatesView, chainView, likelihood } from "./matches.js";
import { pasteView } from "./paste.js";
import { call } from "./server.js";
import { votesView } from "./votes.js";

// `paste` is the text that the answer's spans refer to, and `fixFor` what a new fix would be for.
// `given` says how the record was chosen, if not by a search. Candidates are shown only with `choose`.
export function answerView(answer, { paste, fixFor, given, choose, addMore }) {
  const [first] = answer.matches;
  const chain = answer.matches.filter((match, n) => !n || match.role === "wrapper");
  const blocks = answer.blocks.filter((block) => !block.restatesMatches);
  // The team's fixes come before all else but the opening lines.
  const leading = blocks.findLastIndex((block) => block.fixId) + 1 || 1;
  const isList = blocks[0].kind === "heading"; // Of many errors, so no one record takes a vote or a fix.
  const reason = given ?? (first && `${likelihood(first.score)}: ${first.why}`);
  return element(
    "article",
    { class: `answer ${answer.verdict}` },
    element("div", { class: "verdict" }, element("h2", {}, VERDICTS[answer.verdict]), element("bdi", {}, reason)),
    blockViews(blocks.slice(0, leading), answer.citations),
    answer.verdict === "unsure" && choose && nextSteps(first, choose, addMore),
    first && paste && pasteView(paste, chain),
    first && (first.span || !paste) && chainView(chain),
    blockViews(blocks.slice(leading), answer.citations),
    choose && candidatesView(answer, choose),
    !isList && actionsView(answer, chain, fixFor),
  );
}

function nextSteps(nearest, choose, addMore) {
  const more = smallButton(nearest.span ? "Paste more of the log" : "Paste the error", addMore);
  const confirm = smallButton("Yes, this is my error", () => choose(nearest));
  return element("div", { class: "next" }, more, confirm);
}

function actionsView({ verdict, intent, matches: [first] }, chain, fixFor) {
  const link = first && location.origin + viewAddress("answer", { id: chain.map(({ id }) => id), verdict, intent });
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
  return {
    title: answer.matches[0].title ?? answer.matches[0].message,
    content: [answerView(answer, { given: "Passed on by a link, without the paste" }), element("p", {}, askAbout)],
  };
}
