// Keeps the fixes on the page as the server has them. People run what a fix says.

import { fetchFixes } from "./server.js";
import { showNotice } from "./status.js";

// Whatever shows fixes listens for this, and draws itself again.
export const FIXES_CHANGED = "fixes-changed";
export const redraw = () => document.dispatchEvent(new Event(FIXES_CHANGED));

const knownToChange = new Set();

// Suppresses the notice for a change that the user makes, or is told of in another way.
export const expectChange = ({ id, at }) => knownToChange.add(`${id} ${at}`);

export function announceChange(notice) {
  redraw();
  showNotice(notice);
}

// Redraws the shown fixes if another tab or a teammate has changed one.
export async function checkShownFixes() {
  const shown = [...document.querySelectorAll(".fix")].map((node) => node.dataset);
  for (const recordId of new Set(shown.map((fix) => fix.record))) {
    const fixes = await fetchFixes(recordId);
    const now = (fix) => fixes.find(({ id }) => id === fix.id);
    const stale = shown.filter((fix) => fix.record === recordId && now(fix)?.at !== fix.at);
    const news = stale.find(({ id, at }) => !knownToChange.has(`${id} ${at}`));
    stale.forEach(expectChange);
    if (news) announceChange(`Someone has just ${now(news) ? "edited" : "deleted"} a fix that was shown here.`);
    else if (stale.length || shown.some((fix) => "unconfirmed" in fix && now(fix)?.confirmedAt)) redraw();
  }
}
