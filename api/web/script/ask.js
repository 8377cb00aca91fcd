// The main view: the box, the thread of answers, and the follow-up.

import { answerView } from "./answer.js";
import { recordName } from "./credit.js";
import { $, button, element, fill, list, onSubmit, refill, shorten, smallButton } from "./dom.js";
import { forgetDrafts, keepDraft } from "./drafts.js";
import { MAX_QUESTION, readLog } from "./logs.js";
import { explainedFailure, failuresView, outcomeOf } from "./matches.js";
import { listProjects, unknownProjectView } from "./projects.js";
import { call, fetchRecord } from "./server.js";
import { attempt, load, showProblem } from "./status.js";
import * as thread from "./thread.js";

const setQuestion = keepDraft($("question"), "question");
const setFollowUp = keepDraft($("follow-up"), "follow-up");
const setRepo = keepDraft($("repo"), "repo");
let turns = [];
let pending = null; // The request that is under way. An answer to any other is dropped.
let refresh = null; // Likewise for `askAgain`.
let released = null; // The turn after which "Any error" was pressed.

const project = () => $("repo").value.trim() || null;

// `restore` puts the thread's own question back in the box, for Back and Forward.
export function showThread({ restore = false } = {}) {
  const before = turns[0]?.request.question;
  turns = thread.load();
  const [first] = turns;
  if (restore && first && !first.chosen && first.request.question !== before) {
    setQuestion(first.request.question);
    setRepo(first.request.repo ?? "");
  }
  draw();
  load(askAgain);
}

export function leaveThread() {
  pending = refresh = null;
  fill($("answers"));
}

function draw() {
  fill($("answers"), turns.map(turnView));
  drawForms();
}

// The match that the user chose, for as long as the server keeps to it.
function heldMatch() {
  const answer = turns.at(-1)?.answer;
  return answer?.chosen && released !== turns.at(-1) ? answer.matches[0] : null;
}

function release() {
  released = turns.at(-1);
  drawForms();
  $("follow-up").focus();
}

function drawForms() {
  const [last, held] = [turns.at(-1), heldMatch()];
  const suggestions = (last !== released && last?.answer.suggestions) || [];
  const chips = suggestions.map((text) => smallButton(text, () => followUp(text)));
  fill($("pin"), held && ["About ", recordName(held), " ", smallButton("Any error", release)]);
  fill($("suggestions"), chips);
  $("pending").hidden = !pending;
  $("follow-form").hidden = !turns.some((turn) => turn.answer.matches.length);
  $("examples").hidden = turns.length > 0 || Boolean(pending);
}

function turnView({ request, answer, chosen }, n) {
  const source = thread.errorTurn(turns.slice(0, n + 1));
  const bringsError = source === turns[n];
  const isSameRecord = !bringsError && n > 0 && answer.matches[0]?.id === turns[n - 1].answer.matches[0]?.id;
  const choose = (match) =>
    send({ request: { ...source.request, about: match.id, failure: answer.failure, repo: null }, chosen: match }, turns);
  const openFailure = (number) => send({ request: { ...request, failure: number } }, thread.branch(turns.slice(0, n)));
  return element(
    "div",
    { class: "turn", tabindex: -1 },
    chosen && element("p", { class: "asked" }, "About ", recordName(chosen)),
    !chosen && n > 0 && element("p", { class: "asked", dir: "auto" }, shorten(request.question.trim(), 600)),
    request.repo && !answer.matches.length && unknownProjectView(request.repo, askIn),
    bringsError && failuresView(answer, openFailure),
    answerView(answer, {
      paste: request.question,
      fixFor: source.chosen && !answer.failure ? {} : { error: source.request.question, failure: answer.failure },
      given: answer.chosen ? "The record that you chose" : null,
      choose,
      withOthers: !isSameRecord && !answer.chosen,
      addMore: () => $("follow-up").focus(),
    }),
  );
}

// Asks, and puts the answer after `earlier`. No other answer stands meanwhile, or if it fails.
async function send(turn, earlier) {
  showProblem("");
  turn.repeated ??= [...turns, pending].some((other) => other?.request.question === turn.request.question);
  pending = turn;
  if (earlier !== turns) {
    turns = earlier;
    fill($("answers"), turns.map(turnView));
  }
  drawForms();
  $("pending").scrollIntoView({ block: "nearest" });
  const outcome = await thread.fetchAnswer(turn, earlier).catch((error) => error);
  if (pending !== turn) return;
  pending = null;
  if (outcome instanceof Error) showProblem(outcome.message, () => send(turn, turns));
  else addTurn({ ...turn, answer: outcome });
  drawForms();
}

function addTurn(turn) {
  turns.push(turn);
  thread.save(turns);
  const view = turnView(turn, turns.length - 1);
  $("answers").append(view);
  if ($("follow-up").value === turn.request.question) setFollowUp("");
  const lead = turn.answer.blocks.find((block) => !block.restatesMatches);
  const [, outcome] = outcomeOf({ ...explainedFailure(turn.answer), verdict: turn.answer.verdict });
  fill($("announcement"), `${outcome}. ${lead?.text ?? ""}`);
  const target = (turn.request.failure && view.querySelector(".failures [aria-current]")) || view;
  if (!document.activeElement.matches("textarea, input")) target.focus({ preventScroll: true });
  if (turns.length > 1 || turn.request.failure || view.getBoundingClientRect().top > innerHeight * 0.7)
    view.scrollIntoView();
}

function isAskable(question) {
  if (!question.trim()) showProblem("Describe the error first, or paste it.");
  else if (question.length > MAX_QUESTION) showProblem("That is over 1 MB. Paste the part around the failure.");
  else return true;
  return false;
}

function askAnew(question = $("question").value) {
  if (!isAskable(question)) return;
  if (question !== $("question").value) setQuestion(question);
  // The box's own text, whose line breaks are those that the user sees.
  send({ request: { question: $("question").value, repo: project() } }, thread.branch([]));
}

function askIn(repo) {
  setRepo(repo);
  askAnew();
}

function followUp(question) {
  const afresh = released === turns.at(-1);
  if (isAskable(question)) send({ request: { question, repo: project() }, afresh }, turns);
}

// Starts a thread from a record's page, or from a link that was passed on.
export async function askAbout(id) {
  const { record, title } = await fetchRecord(id);
  const chosen = { title, message: record.errorMessage };
  send({ request: { question: "What is this error?", about: id }, chosen }, thread.branch([], { inPlace: true }));
}

// Once a fix is written, changed or deleted, the same questions have other answers.
export async function askAgain() {
  if (!history.state?.thread) return; // Another view is shown by now.
  const asked = turns;
  const own = (refresh = {});
  for (const [n, turn] of [...asked.entries()]) {
    const outcome = await thread.fetchAnswer({ ...turn, repeated: true }, asked.slice(0, n)).catch((error) => error);
    if (refresh !== own || turns !== asked) return;
    if (outcome instanceof Error) {
      turns = thread.load(); // It has no fixes, which is better than old ones.
      draw();
      throw outcome;
    }
    if (JSON.stringify(outcome.blocks) !== JSON.stringify(turn.answer.blocks)) replaceAnswer(n, outcome);
  }
}

function replaceAnswer(n, answer) {
  turns[n].answer = answer;
  thread.save(turns);
  refill($("answers").children[n], [...turnView(turns[n], n).childNodes]);
  fill($("announcement"));
  drawForms();
}

export async function showExamples() {
  const examples = await call("/api/page/examples", { background: true });
  const buttons = examples.map((text) => button(text, () => askAnew(text)));
  fill($("examples"), buttons.length > 0 && [element("h2", {}, "Try one from this index"), list("ul", {}, buttons)]);
}

function clear() {
  for (const set of [setQuestion, setFollowUp]) set("");
  thread.forgetAll();
  forgetDrafts();
  leaveThread();
  showProblem("");
  showThread();
  $("question").focus();
}

const askFile = (file) => file && attempt(async () => askAnew(await readLog(file)));

onSubmit($("ask-form"), askAnew);
onSubmit($("follow-form"), () => followUp($("follow-up").value));
$("follow-up").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  $("follow-form").requestSubmit();
});
$("clear").addEventListener("click", clear);
// A chosen record stays, and the filter then applies to the next error.
$("repo").addEventListener("change", () => turns.length > 0 && !turns[0].chosen && !heldMatch() && askAnew());
$("repo").addEventListener("keydown", (event) => event.key === "Enter" && heldMatch() && event.preventDefault());
$("repo").addEventListener("focus", () => listProjects().catch(() => {})); // They are only suggestions.
$("choose-file").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", async () => {
  await askFile($("file").files[0]);
  $("file").value = "";
});
// On the whole page, as a near miss would have the browser leave it for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    $("question").classList.toggle("dropping", type === "dragover");
    if (type === "drop" && !$("ask-view").hidden) askFile(event.dataTransfer.files[0]);
  });
}
