// Calls to the server. The key lives as long as the tab, and is sent only in a header.

const PATIENCE = 30_000;

export class Refusal extends Error {
  // `status` is 0 if there was no answer.
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

let key = "";

// A browser that blocks cookies blocks this storage too. The key then lasts until a reload.
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch {}
}

withStorage((storage) => (key = storage.getItem("skitter-key") ?? ""));

export const hasKey = () => key !== "";

export function setKey(text) {
  key = text;
  withStorage((storage) => storage.setItem("skitter-key", text));
}

export const jobPath = (id) => `skitter/jobs/${encodeURIComponent(id)}`;
export const crawlPath = (id) => `v2/crawl/${encodeURIComponent(id)}`;
export const get = (path, query = {}) => call("GET", `${path}?${new URLSearchParams(query)}`);

export async function call(method, path, body) {
  // A header holds bytes, and the server expects UTF-8.
  const headers = key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
  const signal = method === "GET" ? AbortSignal.timeout(PATIENCE) : null;
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal(0, "the server does not answer; check that skitter serve is running");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  if (response.ok) throw new Refusal(0, "the server's answer was cut short");
  const busy = response.status === 429 ? "the server is busy: " : "";
  throw new Refusal(response.status, busy + (reply?.error ?? `the server answered with status ${response.status}`));
}
