// Shows the view that the address names.

import { currentView } from "./addresses.js";
import { sharedAnswer } from "./answer.js";
import { askAbout, askAgain, leaveThread, showExamples, showThread } from "./ask.js";
import { FIXES_CHANGED, checkShownFixes } from "./changes.js";
import { $, fill, refill, shorten } from "./dom.js";
import { offerOrphanedEdit } from "./fixes.js";
import { gapsPage } from "./gaps.js";
import { takeKeyFromAddress } from "./keys.js";
import { recordsPage } from "./projects.js";
import { recordPage } from "./record.js";
import { fetchSetup } from "./server.js";
import { load, showProblem, watchServer } from "./status.js";

// Each gives {title, content}. Any other address is the box and its thread.
const PAGES = new Map(
  Object.entries({ record: recordPage, records: recordsPage, answer: sharedAnswer, gaps: gapsPage }),
);

function route({ restore }) {
  takeKeyFromAddress();
  leaveThread();
  showProblem("");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const { name, parameters } = currentView();
  $("ask-view").hidden = PAGES.has(name);
  fill($("page"));
  document.title = "whyerr";
  for (const link of $("views").children) link.ariaCurrent = link.hash.slice(1) === name ? "page" : null;
  if (PAGES.has(name)) load(showPage);
  else if (name === "about") load(() => askAbout(parameters.get("id")));
  else showThread({ restore });
}

async function showPage() {
  const [address, { name, parameters }] = [location.href, currentView()];
  if (!PAGES.has(name)) return;
  const page = await PAGES.get(name)(parameters).catch((error) => error);
  if (location.href !== address) return;
  if (page instanceof Error) throw page;
  document.title = `${shorten(page.title, 80)} · whyerr`;
  refill($("page"), page.content);
}

async function showSetup() {
  const { keepsGaps, whyNoWrites } = await fetchSetup();
  $("gaps-notice").hidden = !keepsGaps;
  $("never-stored").hidden = keepsGaps;
  $("gaps-link").hidden = Boolean(whyNoWrites);
}

function checkFixes() {
  if (document.hidden) return;
  checkShownFixes()
    .then(offerOrphanedEdit)
    .catch(() => {}); // The next check is in a few seconds.
}

addEventListener("popstate", () => route({ restore: true }));
// Back may bring the whole page from the browser's memory, as it was left.
addEventListener("pageshow", (event) => event.persisted && route({ restore: false }));
document.addEventListener("visibilitychange", checkFixes);
document.addEventListener(FIXES_CHANGED, () => {
  if (!$("ask-view").hidden) return load(askAgain);
  showPage().catch(() => fill($("page"))); // A record that was made for a fix goes with it.
});
route({ restore: false });
load(showSetup);
load(showExamples);
watchServer(checkFixes);
