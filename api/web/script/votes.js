// "This helped" and "this didn't", of a record or of one of the team's fixes.

import { announceChange, expectChange } from "./changes.js";
import { element, fill, smallButton } from "./dom.js";
import { call } from "./server.js";
import { troubleView } from "./status.js";
import { browser, randomId } from "./storage.js";

// The server keeps a voter's latest vote, so a browser counts once.
function voter() {
  if (!browser.get("voter")) browser.set("voter", randomId());
  return browser.get("voter");
}

// A vote on a `fix` counts only for the text that is shown.
export function votesView(recordId, fix) {
  const { id: fixId, at: fixAt } = fix ?? {};
  const ownVote = fix ? `vote:${fixId}:${fixAt}` : `vote:${recordId}`;
  const trouble = element("span", { class: "trouble", role: "status" });
  const choices = [
    { helpful: true, label: "This helped", total: "helpful" },
    { helpful: false, label: "This didn't", total: "unhelpful" },
  ].map((choice) => ({ ...choice, node: smallButton(choice.label, () => vote(choice.helpful)) }));

  async function count() {
    const votes = await call(`/api/votes/${encodeURIComponent(recordId)}`, { background: true });
    const totals = (fixId ? votes.fixes[fixId] : votes) ?? {};
    for (const { helpful, label, total, node } of choices) {
      fill(node, label, totals[total] > 0 && [" ", element("strong", {}, String(totals[total]))]);
      node.ariaPressed = browser.get(ownVote) === helpful;
    }
  }

  async function vote(helpful) {
    try {
      await call("/api/votes", { body: { recordId, fixId, fixAt, helpful, voter: voter() } });
      browser.set(ownVote, helpful);
      fill(trouble);
      await count();
    } catch (error) {
      if (!fix || ![404, 409].includes(error.status)) return fill(trouble, troubleView(error.message));
      expectChange(fix);
      announceChange(
        `Someone has ${error.status === 409 ? "edited" : "deleted"} that fix, so your vote wasn't counted.`,
      );
    }
  }

  count().catch(() => {}); // The buttons work without their counts.
  const buttons = choices.map(({ node }) => node);
  return element("span", { class: "votes" }, buttons, trouble);
}
