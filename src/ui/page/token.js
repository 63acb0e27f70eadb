// The cluster's token: kept for this origin, asked for when the daemon wants it, and handed on to
// other daemons in a URL's fragment, which no server sees. It is no cookie, since a cookie would
// also go to the apps' own pages on other ports of the same host.

import { h } from "./dom.js";

const HANDED_OVER = /[#&]token=([^&]*)$/;

/** Marks a link whose URL a master or a worker has announced. Never for one that an app gave. */
export const TO_DAEMON = { "data-daemon": "" };

/** One that was typed or handed over. Anyone can write a URL, so it is kept only once it works. */
let untried = (location.hash.match(HANDED_OVER) || [])[1] || "";
if (untried) history.replaceState(null, "", location.href.replace(HANDED_OVER, ""));

/** @type {Promise<void> | null} */
let asking = null;

function keptToken() {
    return localStorage.getItem("token") || "";
}

/** @param {boolean} wasWrong */
function ask(wasWrong) {
    const input = /** @type {HTMLInputElement} */ (h("input",
        { type: "password", "aria-label": "Token", required: true, autocomplete: "off" }));
    const dialog = /** @type {HTMLDialogElement} */ (h("dialog",
        { id: "sign-in", "aria-label": "Sign in" },
        h("form", { method: "dialog" },
            h("h2", {}, "This cluster needs its token"),
            h("p", {}, h("code", {}, "firesteel token --properties-file FILE"), " prints it."),
            input,
            wasWrong && h("p", { role: "alert" }, "That is not this cluster's token."),
            h("footer", {}, h("button", { class: "primary" }, "Sign in")))));
    document.body.append(dialog);
    dialog.showModal();
    return new Promise((resolve) => {
        dialog.onclose = () => {
            dialog.remove();
            untried = encodeURIComponent(input.value.trim()); // a header takes only ASCII
            asking = null;
            resolve(undefined);
        };
    });
}

/**
 * Sends a request to this origin until it is not refused for want of the token.
 * @param {(headers: Record<string, string>) => Promise<Response>} send
 * @param {() => Promise<void>} beforeAsking
 */
export async function withToken(send, beforeAsking = async () => {}) {
    for (;;) {
        await asking;
        const token = untried || keptToken();
        const response = await send(token ? { Authorization: `Bearer ${token}` } : {});
        if (response.status !== 401) {
            if (token) localStorage.setItem("token", token);
            return response;
        }
        if (token === untried) untried = "";
        if (token === keptToken()) localStorage.removeItem("token");
        if (untried || keptToken()) continue;
        await beforeAsking();
        asking = asking || ask(token !== "");
    }
}

/**
 * What came by HTTPS is not handed to a page that anyone on the way could have written.
 * @param {string} url of a master or a worker
 */
export function urlWithToken(url) {
    if (!keptToken() || (location.protocol === "https:" && !url.startsWith("https:"))) return url;
    return `${url}${url.includes("#") ? "&" : "#"}token=${keptToken()}`;
}

/** The token joins a link only as it is followed, so that a copied link has none. */
export function addTokenToDaemonLinks() {
    /** @param {MouseEvent} event */
    function follow(event) {
        const { target } = event;
        const link = target instanceof Element && target.closest("a[data-daemon][href]");
        if (!(link instanceof HTMLAnchorElement) || !keptToken() || event.button > 1) return;
        event.preventDefault();
        const apart = link.target || event.button === 1 || event.ctrlKey || event.metaKey;
        open(urlWithToken(link.href), apart ? "_blank" : "_self", "noopener");
    }
    document.addEventListener("click", follow);
    document.addEventListener("auxclick", follow);
}
