// What the browser keeps. Pastes and keys go only into `tab`, which ends with its tab.

// A browser may refuse storage, or have no room. The page then keeps things until it is left.
function store(open) {
  const memory = new Map();
  const tried = (job) => {
    try {
      return job(open());
    } catch {
      return null;
    }
  };
  return {
    get: (name) => memory.get(name) ?? tried((kept) => JSON.parse(kept.getItem(name))),
    // Returns whether it will outlast a reload.
    set(name, value) {
      this.remove(name);
      const saved = tried((kept) => kept.setItem(name, JSON.stringify(value)) ?? true);
      if (!saved) memory.set(name, value);
      return Boolean(saved);
    },
    remove(name) {
      memory.delete(name);
      tried((kept) => kept.removeItem(name));
    },
    names: (prefix) => [...memory.keys(), ...(tried(Object.keys) ?? [])].filter((name) => name.startsWith(prefix)),
    removeAll(prefix) {
      for (const name of this.names(prefix)) this.remove(name);
    },
  };
}

export const tab = store(() => sessionStorage);
export const browser = store(() => localStorage);

// `crypto.randomUUID` is missing over plain http.
export const randomId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");
