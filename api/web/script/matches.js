// The views of an answer's matches and failures. They replace the blocks marked `restatesMatches`.

import { recordName, sourceName } from "./credit.js";
import { button, counted, element, externalLink, facts, list, shorten, smallButton } from "./dom.js";
import { recordLink } from "./record.js";

const VERDICTS = { answered: "Answered", unsure: "Not sure", "no-match": "No match" };
const MIN_SCORE = 0.1; // A less likely candidate is noise, and is folded away.

export const likelihood = (score) => `${score < 0.01 ? "under 1" : Math.min(99, Math.round(100 * score))}% likely`;
export const explainedFailure = ({ failures, failure }) => failures?.[failure - 1];

// A class's name and a label. Of a failed assertion or a diff, the log says it all.
export function outcomeOf({ verdict, kind }) {
  const isWhole = verdict === "no-match" && ["assertion", "format"].includes(kind);
  return isWhole ? ["found", "Found"] : [verdict, VERDICTS[verdict]];
}

const matchLink = (match) => recordLink(match.id, recordName(match));

export function failuresView(answer, open) {
  if (answer.failures.length < 2) return null;
  const items = answer.failures.map((failure, n) => {
    const { line, test, expected, got, count } = failure;
    const text = expected ? `expected ${shorten(expected, 60)}, got ${shorten(got, 60)}` : failure.text;
    const [name, outcome] = outcomeOf(failure);
    const label = [
      element("span", { class: "outcome" }, outcome),
      element("bdi", { class: "message" }, test && `${shorten(test, 80)}: `, shorten(text, 160)),
      element("span", { class: "quiet" }, facts(`line ${line}`, count > 1 && `${count} times`)),
    ];
    const attributes = { class: `is-${name}`, "aria-current": n + 1 === answer.failure && "true" };
    return button(label, () => open(n + 1), attributes);
  });
  const more = answer.unlisted ? ` of at least ${items.length + answer.unlisted}` : "";
  const heading = element("h2", {}, `${items.length}${more} failures in this log`);
  return element("section", { class: "failures" }, heading, list("ol", {}, items));
}

export function chainView([root, ...wrappers]) {
  if (!wrappers.length) return null;
  const links = wrappers.toReversed().map((match) => ["Wrapper", match]);
  links.push([root.role === "wrapper" ? "Wrapper" : "Root cause", root]);
  const items = links.map(([role, match]) => [
    element("span", { class: "role" }, role),
    matchLink(match),
    element("bdi", { class: "quiet" }, match.repo),
  ]);
  return element("section", {}, element("h3", {}, "From wrapper to root cause"), list("ol", { class: "chain" }, items));
}

// `choose(match)` asks about one. Those that the answer itself lists are not listed again.
export function othersView({ matches, blocks, citations }, choose) {
  const steps = blocks.filter((block) => block.kind === "step" && !block.restatesMatches);
  const listed = citations.filter(({ n }) => steps.some((step) => step.citation === n)).map(({ recordId }) => recordId);
  const others = matches.filter((match, n) => n && match.role !== "wrapper" && !listed.includes(match.id));
  if (!others.length) return null;
  const item = (match) => candidate(match, matches.indexOf(match) + 1, choose);
  const likely = others.filter((match) => match.score >= MIN_SCORE).map(item);
  const unlikely = others.filter((match) => match.score < MIN_SCORE).map(item);
  const folded = element("summary", { class: "quiet" }, counted(unlikely.length, "unlikely candidate"));
  return element(
    "section",
    { class: "candidates" },
    likely.length > 0 && [element("h3", {}, "Other candidates"), element("ol", {}, likely)],
    unlikely.length > 0 && element("details", {}, folded, element("ol", {}, unlikely)),
  );
}

function candidate(match, number, choose) {
  const about = facts(
    `${likelihood(match.score)}: ${match.why}`,
    match.repo,
    match.otherPlaces && `also in ${counted(match.otherPlaces, "other file")}`,
    sourceName(match),
    match.owner && `Owner: ${match.owner}`,
    match.url && externalLink(match.url, "Its page"),
  );
  const ask = smallButton("Ask about this one", () => choose(match));
  return element("li", { value: number }, matchLink(match), " ", ask, element("div", { class: "quiet" }, about));
}
