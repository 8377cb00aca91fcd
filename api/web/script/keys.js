// The API key, which reads, and the write key, which also writes. Both last as long as the tab.

import { $, button, element, fill, form, quiet, row, showDialog } from "./dom.js";
import { tab } from "./storage.js";

const REFUSED = "The server refused that key. Check it, and try again.";
const MAX_KEY_BYTES = 4096;
let apiKeyGiven = null; // One form serves all the requests that wait for it.

export function authorization(writes) {
  const [apiKey, writeKey] = [tab.get("api-key"), tab.get("write-key")];
  const key = writes ? (writeKey ?? apiKey) : (apiKey ?? writeKey);
  if (!key) return {};
  // A header holds bytes, and the server reads them as UTF-8. Whatever was pasted, the header must
  // be one that the server can read: only its refusal of a key leads back to the form.
  const bytes = new TextEncoder().encode(key.replace(/[\0-\x08\n-\x1f\x7f]/g, "")).slice(0, MAX_KEY_BYTES);
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

// `whyerr serve` prints a link that ends in #key=KEY.
export function takeKeyFromAddress() {
  if (!location.hash.startsWith("#key=")) return;
  tab.set("write-key", new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key"));
  history.replaceState(history.state, "", location.pathname);
}

function keyForm(name, label, { hint, refusal }, given, ...buttons) {
  const field = element("input", { id: name, type: "password", autocomplete: "off", required: true });
  const submit = () => {
    tab.set(name, field.value.trim());
    given();
  };
  return form(
    submit,
    element("label", { for: name }, label),
    row(field, element("button", { class: "primary" }, "Use key"), buttons),
    tab.get(name) && element("p", { class: "trouble", role: "alert" }, refusal || REFUSED),
    quiet(`${hint} It is kept for this tab only.`),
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
    fill($("key-panel"), keyForm("api-key", "This server needs its API key", { hint }, given));
  });
  if (focus) $("api-key").focus();
  return apiKeyGiven;
}

// `refusal` is why the last one was refused, if there is more to say than that it is wrong.
export function askForWriteKey(refusal) {
  return new Promise((resolve, reject) => {
    const hint = "It is in the link that “whyerr serve” printed, or was set as WHYERR_WRITE_KEY.";
    const cancel = button("Cancel", () => dialog.close());
    const given = () => dialog.close("given");
    const content = keyForm("write-key", "This needs the write key", { hint, refusal }, given, cancel);
    const dialog = showDialog("Key", content);
    dialog.addEventListener("close", () => {
      if (dialog.returnValue) resolve();
      else reject(new Error("That needs the write key. Whoever runs this server has it."));
    });
  });
}
