// Makes a search box of each <div class="search" data-source="URL">. URL?q=WORDS answers with {hits} or {error},
// or with 202 and {done, total} while it builds the index. Crawled text is only ever set as textContent.
"use strict";

for (const box of document.querySelectorAll(".search[data-source]")) {
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
  const form = element("form", { role: "search" });
  const input = element("input", { type: "search", placeholder: "Search the pages", ariaLabel: "Search the pages" });
  const status = element("p", { role: "status" });
  const list = element("ol");
  let latest = 0;

  const item = (hit) => {
    const title = element("a", { textContent: hit.title || hit.url, rel: "noreferrer", dir: "auto" });
    if (/^https?:\/\//.test(hit.url)) title.href = hit.url;
    const row = element("li");
    row.append(title, element("small", { textContent: hit.url }), element("p", { textContent: hit.snippet, dir: "auto" }));
    return row;
  };

  const show = (words, hits = []) => {
    status.textContent = words;
    list.replaceChildren(...hits.map(item));
  };

  const search = async () => {
    const turn = ++latest;
    const url = new URL(box.dataset.source, location.href);
    url.searchParams.set("q", input.value);
    if (!input.value.trim()) return show("");
    show("Searching…");
    try {
      while (turn === latest) {
        const response = await fetch(url);
        const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
        const { hits, error, done, total } = isJson ? await response.json() : { error: await response.text() };
        if (turn !== latest) return;
        if (error) return show(`Cannot search: ${error}`);
        if (hits) return show(hits.length ? "" : "No page matches.", hits);
        if (done < total) show(`Indexing: ${done.toLocaleString()} of ${total.toLocaleString()} pages`);
      }
    } catch {
      if (turn === latest) show("No answer. If the crawl has ended, use skitter search.");
    }
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  input.addEventListener("input", () => input.value || search());
  form.append(input, element("button", { textContent: "Search" }));
  box.append(form, status, list);
}
