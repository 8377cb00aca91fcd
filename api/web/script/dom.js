// Building blocks. Text enters the page only as text nodes, never as HTML.

// These reorder the text after them, so that a command could read as another.
const BIDI_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;
const spelledOut = (control) => `<U+${control.charCodeAt(0).toString(16).toUpperCase()}>`;

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

// Replaces what a node holds. Arrays are flattened, and what is falsy is left out.
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity).filter(Boolean)) {
    node.append(typeof child === "string" ? child.replace(BIDI_CONTROLS, spelledOut) : child);
  }
  return node;
}

export const button = (label, click, attributes) => element("button", { type: "button", click, ...attributes }, label);
export const smallButton = (label, click) => button(label, click, { class: "small" });
export const row = (...children) => element("div", { class: "row" }, children);
export const quiet = (...children) => element("p", { class: "quiet" }, children);
export const form = (handle, ...children) => onSubmit(element("form", {}, children), handle);

// An <ol> or <ul> with an <li> around each item, or false if there are none.
export function list(tag, attributes, items) {
  const rows = items.map((item) => element("li", {}, item));
  return rows.length > 0 && element(tag, attributes, rows);
}

export function onSubmit(node, handle) {
  node.addEventListener("submit", (event) => {
    event.preventDefault(); // A form's own submission would put the paste in the address.
    handle();
  });
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) node.requestSubmit();
  });
  return node;
}

export function externalLink(url, text) {
  if (!/^https?:\/\//i.test(url ?? "")) return text;
  return element("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text);
}

// Short facts in a line. Each is isolated, so that right-to-left text keeps its place.
export function facts(...items) {
  return items.filter(Boolean).map((item, n) => [n > 0 && " · ", element("bdi", {}, item)]);
}

// A modal dialog, which leaves the page when it closes.
export function showDialog(label, ...content) {
  const around = document.activeElement.closest("[tabindex]");
  function close() {
    dialog.remove();
    // What opened it may have been drawn again meanwhile.
    if (document.activeElement === document.body) around?.focus({ preventScroll: true });
  }
  const dialog = element("dialog", { "aria-label": label, close }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Draws a part of the page again. If the keyboard was in it, it stays there.
export function refill(node, ...children) {
  const hadFocus = node.contains(document.activeElement);
  fill(node, children);
  if (hadFocus) node.focus({ preventScroll: true });
}

export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
