// The reverse proxy puts this first in each page of Spark's that it sandboxes. There, a script that
// touches the browser's storage or cookies gets an exception, and Spark's scripts do so as they
// load. They get stand-ins, which last as long as the page.

for (const name of ["localStorage", "sessionStorage"]) {
    /** @type {Map<string, string>} */
    const items = new Map();
    /** @type {Pick<Storage, "getItem" | "setItem" | "removeItem" | "clear">} */
    const value = {
        getItem: (key) => items.get(key) ?? null,
        setItem: (key, item) => items.set(key, `${item}`),
        removeItem: (key) => items.delete(key),
        clear: () => items.clear(),
    };
    Object.defineProperty(window, name, { value, configurable: true });
}
Object.defineProperty(document, "cookie", { get: () => "", set() {}, configurable: true });
