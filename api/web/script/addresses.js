// The page's addresses. They name records and projects, and never hold a paste.

export const recordAddress = (id) => `/errors/${encodeURIComponent(id)}`;

// The other views are in the fragment, which the server never sees: /#records?repo=acme/shop
export function viewAddress(name, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) => [value || []].flat().map((one) => [key, one]));
  return `/#${name}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

export function currentView() {
  if (location.pathname.startsWith("/errors/")) {
    return { name: "record", parameters: location.pathname.slice("/errors/".length) };
  }
  const [name, query] = location.hash.slice(1).split("?");
  return { name, parameters: new URLSearchParams(query) };
}
