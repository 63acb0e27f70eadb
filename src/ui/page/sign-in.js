// Following a link sends no token. This page comes instead, asks for the same URL with the token,
// and turns into the answer.

import { probe } from "./api.js";
import { h } from "./dom.js";
import { withToken } from "./token.js";

/** Goes to the leader's page for the token, once, if this browser can reach it. */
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
