"""The JavaScript that runs in every page."""

# Before the page's own scripts. It notes when each timer is due, so that late content can be waited for.
PREPARE = """(() => {
  window.open = () => null;
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"])
    delete window[name];
  const due = new Map(), set = window.setTimeout, clear = window.clearTimeout;
  window.setTimeout = (action, delay, ...rest) => {
    if (typeof action !== "function") return set(action, delay, ...rest);
    const id = set(() => { due.delete(id); action.apply(window, rest); }, delay);
    due.set(id, performance.now() + (+delay || 0));
    return id;
  };
  window.clearTimeout = id => { due.delete(id); clear(id); };
  Object.defineProperty(window, Symbol.for("skitter.timers"), {value: due});
})()"""

# How much the page holds, whether it still expects something, and whether the selector matches.
PROBE = """selector => {
  const root = document.documentElement, loaded = performance.getEntriesByType("navigation")[0]?.domInteractive;
  let busy = document.readyState === "loading", matches = true;
  for (const at of window[Symbol.for("skitter.timers")]?.values() ?? []) busy ||= at < loaded + 2500;
  try { matches = !selector || !!document.querySelector(selector); } catch { matches = null; }
  return [`${document.getElementsByTagName("*").length} ${root?.textContent.length}`, busy, matches];
}"""

# To the present end, a screen at a time, because a row may be filled in only once it has been in view.
SCROLL = """async seconds => {
  const until = performance.now() + 1000 * seconds;
  let boxes = [document.scrollingElement, ...document.querySelectorAll("body, body *")]
    .filter(box => box && box.clientHeight > 100 && box.scrollHeight > box.clientHeight)
    .map(box => ({box, top: box.scrollTop, end: box.scrollHeight}));
  while (boxes.length) {
    const isLate = performance.now() > until;
    boxes = boxes.filter(each => {
      const before = each.box.scrollTop;
      each.top = isLate ? each.end : each.top + Math.min(each.box.clientHeight, innerHeight);
      each.box.scrollTo({top: each.top, behavior: "instant"});
      return !isLate && each.top < each.end && each.box.scrollTop !== before;
    });
    await new Promise(done => { requestAnimationFrame(() => requestAnimationFrame(done)); setTimeout(done, 500); });
  }
}"""

HEIGHT = "() => { scrollTo({top: 0, behavior: 'instant'}); return document.documentElement?.scrollHeight; }"

# The page as it is shown: open shadow roots in place of their hosts' children, and no <noscript>.
SERIALISE = """([url, onward, limit]) => {
  const inert = document.implementation.createHTMLDocument("");
  const fill = (copy, node) => {
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes)
      if (child.localName !== "noscript")
        fill(copy.appendChild(inert.importNode(child, child.localName === "template")), child);
    return copy;
  };
  const source = document.documentElement ?? inert.documentElement, root = fill(inert.importNode(source), source);
  const add = (tag, attributes) => {
    const element = inert.createElement(tag);
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    (root.querySelector("head") ?? root).prepend(element);
  };
  // A router may have changed the address, and relative links go by the new one.
  if (document.baseURI.split("#")[0] !== url.split("#")[0]) add("base", {href: document.baseURI});
  if (onward) add("meta", {"http-equiv": "refresh", content: `0; url=${onward}`});
  const html = (document.doctype ? "<!DOCTYPE html>" : "") + root.outerHTML;
  return [html.length > limit ? null : html, document.body?.innerText.trim().length ?? 0];
}"""
