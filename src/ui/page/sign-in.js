// A browser that follows a link sends no Authorization header, so the daemon answers with this
// page. It fetches the same URL again with the token, and replaces itself with the response.

import { probe } from "./api.js";
import { h } from "./dom.js";
import { withToken } from "./token.js";

/**
 * Navigates to the leader's page, which sends the browser back here with the token. It is tried
 * only once, and only if this browser can reach the leader.
 */
async function getTokenFromLeader() {
    const { tokenSource } = document.body.dataset;
    if (!tokenSource || sessionStorage.getItem("askedLeader")) return;
    if (!await probe(new URL(tokenSource).origin).then(() => true, () => false)) return;
    sessionStorage.setItem("askedLeader", "yes");
    location.assign(`${tokenSource}?${new URLSearchParams({ back: location.href })}`);
}

/** @param {Response} response */
async function show(response) {
    const text = await response.text();
    const isPage = (response.headers.get("Content-Type") || "").startsWith("text/html");
    document.documentElement.replaceWith(isPage
        ? new DOMParser().parseFromString(text, "text/html").documentElement
        : h("html", {}, h("body", {}, h("pre", {}, text))));
}

withToken((headers) => fetch(location.href, { headers }), getTokenFromLeader)
    .then(show, () => document.body.append("The daemon did not answer."));
