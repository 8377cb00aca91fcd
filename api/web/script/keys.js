// The API key, which reads, and the write key, which also writes. Both last as long as the tab.

import { $, button, element, fill, form, quiet, row, showDialog } from "./dom.js";
import { tab } from "./storage.js";

const REFUSED = "The server refused that key. Check it, and try again.";
let apiKeyGiven = null; // One form serves all the requests that wait for it.

export const hasWriteKey = () => Boolean(tab.get("write-key"));

export function authorization(writes) {
  const [apiKey, writeKey] = [tab.get("api-key"), tab.get("write-key")];
  const key = writes ? (writeKey ?? apiKey) : (apiKey ?? writeKey);
  if (!key) return {};
  // A header holds bytes, and the server reads them as UTF-8.
  const bytes = new TextEncoder().encode(key.replace(/[\0\r\n]/g, ""));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

// `whyerr serve` prints a link that ends in #key=KEY.
export function takeKeyFromAddress() {
  if (!location.hash.startsWith("#key=")) return;
  tab.set("write-key", new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key"));
  history.replaceState(history.state, "", location.pathname);
}

function keyForm(name, label, hint, given, ...buttons) {
  const field = element("input", { id: name, type: "password", autocomplete: "off", required: true });
  const submit = () => {
    tab.set(name, field.value.trim());
    given();
  };
  return form(
    submit,
    element("label", { for: name }, label),
    row(field, element("button", { class: "primary" }, "Use key"), buttons),
    quiet(tab.get(name) ? REFUSED : `${hint} It is kept for this tab only.`),
  );
}

// The form takes the focus only for a request that the user made, as they may be typing.
export function askForApiKey({ focus }) {
  apiKeyGiven ??= new Promise((resolve) => {
    const given = () => {
      fill($("key-panel"));
      apiKeyGiven = null;
      $("question").focus();
      resolve();
    };
    const hint = "Whoever runs it set one as WHYERR_API_KEY.";
    fill($("key-panel"), keyForm("api-key", "This server needs its API key", hint, given));
  });
  if (focus) $("api-key").focus();
  return apiKeyGiven;
}

export function askForWriteKey() {
  return new Promise((resolve, reject) => {
    const hint = "It is in the link that “whyerr serve” printed, or was set as WHYERR_WRITE_KEY.";
    const cancel = button("Cancel", () => dialog.close());
    const content = keyForm("write-key", "This needs the write key", hint, () => dialog.close("given"), cancel);
    const dialog = showDialog("Key", content);
    dialog.addEventListener("close", () => {
      if (dialog.returnValue) resolve();
      else reject(new Error("That needs the write key. Whoever runs this server has it."));
    });
  });
}
