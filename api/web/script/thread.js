// The conversation. It is kept in the tab, with one thread for each step of the browser's history.
//
// A turn is {request, answer}, and `chosen` names the candidate if the user picked one.

import { call } from "./server.js";
import { randomId, tab } from "./storage.js";

const MAX_EARLIER_TURNS = 50;
const MAX_EARLIER_TEXT = 2 ** 21;
const LOOKS_PASTED = /\n|\S: \S/;
const AWAITED_FIX = { kind: "text", text: "Waiting for the server…" };

export function load() {
  // After a link is followed, the latest thread goes on.
  if (!history.state?.thread) history.replaceState({ thread: tab.get("latest-thread") ?? randomId() }, "");
  tab.set("latest-thread", history.state.thread);
  return tab.get(`thread:${history.state.thread}`) ?? [];
}

export function save(turns) {
  const name = `thread:${history.state.thread}`;
  const kept = turns.map((turn) => ({ ...turn, answer: withoutFixes(turn.answer) }));
  if (tab.set(name, kept)) return;
  tab.removeAll("thread:"); // The earlier ones make room.
  tab.set(name, kept);
}

// A fix can be edited or erased at any time, so its words always come from the server.
function withoutFixes({ answer: _markdown, blocks, citations, ...rest }) {
  const first = blocks.find((block) => block.fixId);
  return {
    ...rest,
    blocks: blocks.flatMap((block) => (block === first ? AWAITED_FIX : block.fixId ? [] : block)),
    citations: citations.filter(({ field }) => field !== "teamFixes"),
  };
}

// Starts a new thread with these turns. Back leads to the old one, unless that was empty.
export function branch(turns, { inPlace = false } = {}) {
  const method = !inPlace && load().length ? "pushState" : "replaceState";
  history[method]({ thread: randomId() }, "", "/");
  save(turns);
  return load();
}

export const forgetAll = () => tab.removeAll("thread:");

// A follow-up stays with the record or failure that the user picked, unless it is a new paste.
export function followUpRequest(turns, question, { pinned }) {
  const { about, failure, repo } = turns.at(-1).request;
  return LOOKS_PASTED.test(question.trim())
    ? { question, repo }
    : { question, repo, failure, about: pinned ? about : null };
}

// What was said before a candidate was chosen is about another record, and is not sent.
// The server counts no gaps for a question that is `repeated`.
export function fetchAnswer({ request, chosen, repeated }, earlier) {
  const since = chosen ? earlier.length : earlier.findLastIndex((turn) => turn.chosen);
  const said = earlier.slice(Math.max(0, since, earlier.length - MAX_EARLIER_TURNS));
  let room = MAX_EARLIER_TEXT;
  const fitting = said.toReversed().filter((turn) => (room -= turn.request.question.length) >= 0);
  const turns = fitting.toReversed().map((turn) => ({ role: "user", content: turn.request.question }));
  return call("/api/ask", { body: { ...request, history: turns, repeated } });
}

// The turn that brought the error which the last of these is about.
export function errorTurn(turns) {
  const bringsError = ({ request, answer }) => answer.matches[0]?.span || LOOKS_PASTED.test(request.question.trim());
  return turns.findLast((turn) => !turn.chosen && bringsError(turn)) ?? turns[0];
}
