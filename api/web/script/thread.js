// The conversation. It is kept in the tab, with one thread for each step of the browser's history.
//
// A turn is {request, answer}. `chosen` names the candidate if the user picked one, and `afresh`
// says that the user had let go of it. What is a follow-up is for the server to say.

import { call } from "./server.js";
import { randomId, tab } from "./storage.js";

const MAX_EARLIER_TURNS = 50;
const MAX_EARLIER_TEXT = 2 ** 21;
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

// What was said before a candidate was chosen or let go of is about another record, and is not sent.
// The server counts no gaps for a question that is `repeated`.
export function fetchAnswer(turn, earlier) {
  const { request, repeated } = turn;
  const since = [...earlier, turn].findLastIndex(({ chosen, afresh }) => chosen || afresh);
  const said = earlier.slice(Math.max(0, since, earlier.length - MAX_EARLIER_TURNS));
  let room = MAX_EARLIER_TEXT;
  const fitting = said.toReversed().filter((one) => (room -= one.request.question.length) >= 0);
  const history = fitting.toReversed().map((one) => historyTurn(one, request.repo));
  return call("/api/ask", { body: { ...request, history, repeated } });
}

function historyTurn({ request, answer }, repo) {
  // Under another filter, "the second one" would be another record, so its id is sent.
  const picked = answer.chosen && request.repo !== repo ? answer.matches[0].id : null;
  return { role: "user", content: request.question, about: request.about ?? picked, failure: request.failure };
}

// The turn that brought the error which the last of these is about.
export const errorTurn = (turns) => turns.findLast(({ chosen, answer }) => !chosen && !answer.isFollowUp) ?? turns[0];
