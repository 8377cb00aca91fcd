// A log file's text, or why it can't be asked about.

export const MAX_QUESTION = 2 ** 20;
const MAX_BYTES = 4 * MAX_QUESTION;
const ENCODINGS = { "255,254": "utf-16le", "254,255": "utf-16be" }; // PowerShell saves these.
const GZIP = "31,139";
const NOT_TEXT = /[\0-\x08\x0e-\x1a\ufffd]/g;

export async function readLog(file) {
  const bytes = await readBytes(file);
  const text = new TextDecoder(ENCODINGS[bytes.slice(0, 2)] ?? "utf-8").decode(bytes);
  const start = text.slice(0, 8000);
  if (start.match(NOT_TEXT)?.length > start.length / 10) {
    throw new Error(`${file.name} isn't text. If it is an archive, unpack it; if a picture, paste the error as text.`);
  }
  if (!text.trim()) throw new Error(`${file.name} is empty.`);
  if (text.length > MAX_QUESTION) {
    throw new Error(`${file.name} is over 1 MB. Paste the part around the failure, or give it whole to “whyerr ask”.`);
  }
  return text;
}

// No more than a little over the limit, however large it is or unpacks to.
async function readBytes(file) {
  const chunks = [];
  try {
    const isGzip = String(new Uint8Array(await file.slice(0, 2).arrayBuffer())) === GZIP;
    const reader = (isGzip ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream()).getReader();
    for (let size = 0, chunk; size <= MAX_BYTES && (chunk = (await reader.read()).value); size += chunk.length) {
      chunks.push(chunk);
    }
    await reader.cancel();
  } catch {
    throw new Error(`${file.name} can't be read: it is a folder, or is damaged. Paste the error as text.`);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}
