// Calls to the server, with failures turned into what to do about them.

export class NeedsKey extends Error {}

export const setKey = (key) => sessionStorage.setItem("key", key);
export const hasKey = () => Boolean(sessionStorage.getItem("key"));
export const GONE =
  "The server isn't answering. Check your connection, or start it again with “whyerr serve”. " +
  "What you typed is still here.";

export async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  // A header can't hold other characters, and fetch would fail as if the server were gone.
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem("key").replace(/[^ -~]/g, "?")}`;
  const request = { headers, signal: AbortSignal.timeout(30_000) };
  if (body) Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  let response, reply;
  try {
    response = await fetch(path, request);
    reply = await response.json();
  } catch {
    // A proxy in front of the server answers in HTML.
    throw new Error(response?.status === 413 ? "That is too long. Paste less of the log." : GONE);
  }
  if (response.status === 401) throw new NeedsKey();
  if (!response.ok) throw new Error(reply.error ?? GONE);
  return reply;
}

export const recordAddress = (id) => `/errors/${encodeURIComponent(id)}`;
export const fetchRecord = (id) => call(`/api/page/records/${encodeURIComponent(id)}`);
