// What went unanswered, and the fixes that keep failing. Both need the write key.

import { counted, element, facts, quiet, shorten, smallButton } from "./dom.js";
import { addFixButton } from "./fixes.js";
import { recordLink } from "./record.js";
import { fetchSetup, guardedCall, ifStatus } from "./server.js";
import { writeDialog } from "./writing.js";

export async function gapsPage() {
  const [{ gaps, failingFixes }, { keepsGaps }] = await Promise.all([guardedCall("/api/gaps"), fetchSetup()]);
  const none = keepsGaps ? "None so far." : "This server keeps none. Start it with --keep-gaps to have them listed.";
  return {
    title: "Gaps",
    content: [
      element("h2", {}, "Errors that got no fix"),
      listing(gaps.map(gapView), none),
      element("h2", {}, "Fixes that keep failing"),
      listing(failingFixes.map(failingFixView), "None so far."),
    ],
  };
}

const listing = (items, none) => (items.length ? element("ul", { class: "panel listing" }, items) : quiet(none));

function gapView({ message, count, lastSeen }) {
  const seen = facts(
    counted(count, "time"),
    `last on ${new Date(lastSeen).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" })}`,
  );
  const dismiss = smallButton("Dismiss", () => dismissGap(message));
  const words = element("div", {}, element("bdi", { class: "message" }, message), quiet(seen));
  const actions = element("div", { class: "actions" }, addFixButton({ message }), dismiss);
  return element("li", { class: "gap" }, words, actions);
}

function dismissGap(message) {
  const content = [
    element("p", {}, element("bdi", { class: "message" }, message)),
    element("p", {}, "It is erased for everyone, and isn't listed again for 90 days."),
  ];
  writeDialog("Dismiss this gap?", content, "Dismiss", async () => {
    await guardedCall("/api/gaps/dismiss", { body: { message } }).catch(ifStatus(404)); // It is gone already.
    return "The gap is dismissed.";
  });
}

function failingFixView({ recordId, message, text, helpful, unhelpful }) {
  return element(
    "li",
    {},
    recordLink(recordId, shorten(message, 200), { class: "message" }),
    text && element("p", { class: "lines" }, shorten(text, 300)),
    quiet(`It helped ${helpful}, and didn't help ${unhelpful}.`),
  );
}
