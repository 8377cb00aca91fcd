// Calls to the server, with failures turned into what to do about them.

import { askForApiKey, askForWriteKey, authorization } from "./keys.js";

export const GONE =
  "The server isn't answering. Check your connection, or start it again with “whyerr serve”. " +
  "What you typed is still here.";

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

// If a key is needed, it is asked for and the call repeated. A `background` call takes no focus.
export async function call(path, options = {}) {
  const { body, method = body ? "POST" : "GET", writes = false, background = false } = options;
  const headers = { "Content-Type": "application/json", ...authorization(writes) };
  const json = JSON.stringify(body, wellFormed);
  let response, reply;
  try {
    const signal = AbortSignal.timeout(30_000);
    // After Back, a browser would answer from its cache, with a fix that has been deleted since.
    response = await fetch(path, { method, headers, signal, cache: "no-store", body: json });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    // A proxy in front of the server answers in HTML.
    throw new Error(response?.status === 413 ? "That is too long. Paste less of the log." : GONE);
  }
  if (response.ok) return reply;
  // 403 is also the reply to a write with the API key.
  if (response.status === 401 || (response.status === 403 && writes)) {
    await (writes ? askForWriteKey(response.status === 403 && reply.error) : askForApiKey({ focus: !background }));
    return call(path, options);
  }
  throw Object.assign(new Error(reply.error ?? GONE), { status: response.status });
}

// For `catch`: a failure with one of these statuses becomes null.
export const ifStatus =
  (...statuses) =>
  (error) =>
    statuses.includes(error.status) ? null : Promise.reject(error);

// For what needs the write key. If the server has none, this fails before anyone is asked for it.
export async function guardedCall(path, options) {
  await requireWrites();
  return call(path, { ...options, writes: true });
}

export async function requireWrites() {
  const { whyNoWrites } = await fetchSetup();
  if (whyNoWrites) throw new Error(whyNoWrites);
}

export const fetchSetup = () => call("/api/page/setup", { background: true });
export const fetchRecord = (id, options) => call(`/api/page/records/${encodeURIComponent(id)}`, options);

export async function fetchFixes(recordId) {
  const view = await fetchRecord(recordId, { background: true }).catch(ifStatus(404));
  return view?.teamFixes ?? [];
}
