// Calls to the server, with failures turned into what to do about them.

import { askForApiKey, askForWriteKey, authorization, hasWriteKey } from "./keys.js";

export const GONE =
  "The server isn't answering. Check your connection, or start it again with “whyerr serve”. " +
  "What you typed is still here.";

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

// If a key is needed, it is asked for and the call is made again. `unasked` is the page's own call.
export async function call(path, options = {}) {
  const { body, method = body ? "POST" : "GET", writes = false, unasked = false } = options;
  const headers = { "Content-Type": "application/json", ...authorization(writes) };
  let response, reply;
  try {
    const signal = AbortSignal.timeout(30_000);
    response = await fetch(path, { method, headers, signal, body: JSON.stringify(body, wellFormed) });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    // A proxy in front of the server answers in HTML.
    throw new Error(response?.status === 413 ? "That is too long. Paste less of the log." : GONE);
  }
  if (response.ok) return reply;
  // 403 is also the reply to a write with the API key.
  if (response.status === 401 || (response.status === 403 && writes && !hasWriteKey())) {
    await (writes ? askForWriteKey() : askForApiKey({ focus: !unasked }));
    return call(path, options);
  }
  throw new Error(reply.error ?? GONE);
}

// For what needs the write key. A server that has none is not asked, and nor is the user.
export async function guardedCall(path, options) {
  await requireWrites();
  return call(path, { ...options, writes: true });
}

export async function requireWrites() {
  const { whyNoWrites } = await fetchSetup();
  if (whyNoWrites) throw new Error(whyNoWrites);
}

export const fetchSetup = () => call("/api/page/setup", { unasked: true });
export const fetchRecord = (id) => call(`/api/page/records/${encodeURIComponent(id)}`);
