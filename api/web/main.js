// Wires the page's forms to the server.

import { VERDICTS, answerView } from "./answer.js";
import { element } from "./dom.js";
import { recordView } from "./record.js";
import { GONE, NeedsKey, call, fetchRecord, hasKey, setKey } from "./server.js";

const MAX_QUESTION = 2 ** 20;
const $ = (id) => document.getElementById(id);
let history = [];
let latestAsk = 0;
let waitingForKey = [];

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
  if (text) $("problem").scrollIntoView({ block: "nearest" });
}

// Runs a job that calls the server. If that needs the key, the job runs again once it is given.
async function attempt(job) {
  try {
    await job();
  } catch (error) {
    if (!(error instanceof NeedsKey)) return showProblem(error.message);
    waitingForKey.push(job);
    if (hasKey()) $("key-hint").textContent = "The server refused that key. Check it, and try again.";
    $("key-form").hidden = false;
    $("key").focus();
  }
}

async function ask(question, isFollowUp) {
  if (!question.trim()) return showProblem("Describe the error first, or paste it.");
  if (question.length > MAX_QUESTION) return showProblem("That is over 1 MB. Paste the part around the failure.");
  showProblem("");
  const turn = ++latestAsk;
  const earlier = isFollowUp ? history : [];
  $("answers").ariaBusy = "true";
  const body = { question: question.toWellFormed(), repo: $("repo").value.trim() || null, history: earlier };
  const answer = await call("/api/ask", body).finally(() => ($("answers").ariaBusy = "false"));
  if (turn !== latestAsk) return;
  history = [...earlier, { role: "user", content: body.question }].slice(-50);
  const view = answerView(answer, { [isFollowUp ? "asked" : "paste"]: question, open: openRecord });
  if (isFollowUp) $("answers").append(view);
  else $("answers").replaceChildren(view);
  $("examples").hidden = true;
  $("follow-form").hidden = !isFollowUp && !answer.matches.length;
  $("follow-up").value = "";
  $("announcement").textContent = `${VERDICTS[answer.verdict]}. ${answer.blocks[0].text}`;
  if (isFollowUp) view.focus({ preventScroll: true });
  if (isFollowUp || view.getBoundingClientRect().top > innerHeight * 0.7) view.scrollIntoView();
}

const askAnew = () => attempt(() => ask($("question").value, false));
const followUp = (text) => attempt(() => ask(text, true));

function openRecord(id, citation) {
  attempt(async () => {
    $("dialog-body").replaceChildren(recordView(await fetchRecord(id), citation));
    $("record-dialog").showModal();
    $("record-dialog").scrollTop = 0;
    $("dialog-body").querySelector("mark")?.scrollIntoView({ block: "center" });
  });
}

async function readLog(file) {
  if (!file) return;
  const tooLong = `${file.name} is over 1 MB. Paste the part around the failure.`;
  if (file.size > 4 * MAX_QUESTION) return showProblem(tooLong);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // PowerShell saves its output as UTF-16.
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.length > MAX_QUESTION) return showProblem(tooLong);
  $("question").value = text;
  askAnew();
}

async function watchStatus() {
  let wait = 2000;
  try {
    const { records, embedded } = await call("/healthz");
    const count = `${records.toLocaleString("en")} record${records === 1 ? "" : "s"}`;
    const progress = element("progress", { max: records, value: embedded, "aria-label": "Embedding" });
    const pending = [` · ${Math.floor((100 * embedded) / records)}% searchable by meaning `, progress];
    $("index-status").replaceChildren(count, ...(embedded < records ? pending : []));
    if ($("problem").textContent === GONE) showProblem("");
    if (embedded === records) wait = 10_000;
  } catch {
    $("index-status").textContent = "Server unreachable";
    if ($("problem").hidden) showProblem(GONE);
  }
  setTimeout(watchStatus, wait);
}

async function showExamples() {
  const examples = await call("/api/page/examples");
  const items = examples.map((text) => {
    const click = () => {
      $("question").value = text;
      askAnew();
    };
    return element("li", {}, element("button", { type: "button", click }, text));
  });
  $("examples").querySelector("ul").replaceChildren(...items);
  $("examples").hidden = !items.length || latestAsk > 0;
}

async function listProjects() {
  const { repos } = await call("/api/repos");
  $("repos").replaceChildren(...repos.map(({ repo }) => element("option", { value: repo })));
}

async function showRecordPage() {
  const view = await fetchRecord(decodeURIComponent(location.pathname.slice("/errors/".length)));
  document.title = `${view.record.errorMessage.slice(0, 80)} · whyerr`;
  $("record-page").replaceChildren(recordView(view));
}

function onSubmit(id, handle) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault(); // A form's own submission would put the paste in the address.
    handle();
  });
}

onSubmit("ask-form", askAnew);
onSubmit("follow-form", () => followUp($("follow-up").value));
onSubmit("key-form", () => {
  setKey($("key").value.trim());
  $("key-form").hidden = true;
  $("question").focus();
  waitingForKey.splice(0).forEach(attempt);
});
$("question").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("ask-form").requestSubmit();
});
$("repo").addEventListener("change", () => latestAsk && askAnew());
$("repo").addEventListener("focus", () => attempt(listProjects), { once: true });
for (const chip of $("suggestions").children) chip.addEventListener("click", () => followUp(chip.textContent));
$("choose-file").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", () => readLog($("file").files[0]).then(() => ($("file").value = "")));
// On the whole page, as a near miss would have the browser leave it for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    $("question").classList.toggle("dropping", type === "dragover");
    if (type === "drop") readLog(event.dataTransfer.files[0]);
  });
}
$("close-dialog").addEventListener("click", () => $("record-dialog").close());
$("record-dialog").addEventListener("click", (event) => event.target === $("record-dialog") && event.target.close());

const isRecordPage = location.pathname.startsWith("/errors/");
$("ask-form").hidden = isRecordPage;
attempt(isRecordPage ? showRecordPage : showExamples);
watchStatus();
