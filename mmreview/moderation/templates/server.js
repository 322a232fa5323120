// Requests, each of which ends in an answer or in an error that a moderator can act on.
import { tell } from "./elements.js";

const SECONDS = 10;
const EXPORT_SECONDS = 600;

export class Silence extends Error {}

export async function ask(address, { body, seconds = SECONDS, read = (answer) => answer.json() } = {}) {
  const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), seconds * 1000);
  let refusal;
  try {
    const answer = await fetch(address, { ...request, signal: stop.signal });
    if (answer.ok) return await read(answer);
    const { detail } = await answer.json().catch(() => ({}));
    refusal = detail ?? `The server answered ${answer.status}.`;
  } catch {
    const why = stop.signal.aborted ? `has not answered in ${seconds} seconds` : "can't be reached";
    throw new Silence(`The server ${why}.`);
  } finally {
    clearTimeout(timer);
  }
  throw new Error(refusal);
}

// A decision that got no answer may have arrived all the same.
export function tellUnsaved(error) {
  const silent = error instanceof Silence;
  tell(silent ? `Not saved, as far as is known. ${error.message} Try again; it will count once.` : `Not saved. ${error.message}`, true);
}

export async function download(link) {
  if (link.hasAttribute("aria-busy")) return;
  link.setAttribute("aria-busy", "true");
  tell("Writing the export…");
  try {
    const read = async (answer) => [await answer.blob(), answer.headers.get("Content-Disposition")];
    const [file, header] = await ask(link.href, { seconds: EXPORT_SECONDS, read });
    const [, plain, encoded] = header.match(/filename(?:="(.*)"|\*=utf-8''(.*))/);
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: plain ?? decodeURIComponent(encoded) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    tell("Exported.");
  } catch (error) {
    tell(`The export failed. ${error.message}`, true);
  }
  link.removeAttribute("aria-busy");
}
