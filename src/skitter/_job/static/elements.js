// Crawled text is only ever set as textContent, and only an http(s) URL becomes a link.

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export function linkToSite(url, text = url) {
  const properties = { textContent: text, dir: "auto" };
  return /^https?:\/\//.test(url)
    ? element("a", { ...properties, href: url, rel: "noreferrer" })
    : element("span", properties);
}
