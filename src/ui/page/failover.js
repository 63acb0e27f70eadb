// Moves the page to the next leader. That is another origin, which shares no storage with this one,
// so what the page knows travels in the URL. Anyone can write such a URL: nothing in it is trusted
// to say where to go.

import { get, probe } from "./api.js";
import { knownMasters } from "./masters.js";
import { amendRoute, currentRoute, fragmentParameters, href } from "./route.js";
import { packSamples, unpackSamples } from "./samples.js";
import { chooseTheme, chosenTheme } from "./theme.js";
import { urlWithToken } from "./token.js";

/** Whether the page came from another master. */
export function restoreCarriedState() {
    const text = fragmentParameters().get("luggage");
    if (!text) return false;
    const carried = new URLSearchParams(text);
    unpackSamples(carried.get("samples") || "");
    chooseTheme(carried.get("theme") || chosenTheme());
    carried.getAll("master").forEach((address) => knownMasters.set(address, ""));
    amendRoute({});
    return true;
}

function packCarriedState() {
    const carried = new URLSearchParams({ samples: packSamples(), theme: chosenTheme() });
    knownMasters.forEach((_url, address) => carried.append("master", address));
    return carried.toString();
}

/** Whether another master leads, and the page is on its way there. */
export async function moveToLeader() {
    const others = [...knownMasters.values()].filter((url) => url && url !== location.origin);
    const probes = others.map((url) => probe(url).then(() => url));
    const leader = await Promise.any(probes).catch(() => "");
    if (!leader) return false;
    const there = `${leader}/${href({ ...currentRoute(), luggage: packCarriedState() })}`;
    location.replace(urlWithToken(there));
    return true;
}

/**
 * A worker that lacks the token sends its visitor to #/ITS_ID?back=URL. They go back with the
 * token only if that URL is where the worker has told the leader that it is.
 */
export async function returnToWorker() {
    const back = fragmentParameters().get("back");
    if (!back) return;
    /** @type {Details} */
    const { worker } = await get("details", { id: currentRoute().view.slice(1) });
    const site = worker ? new URL(worker.description.web_ui_url) : null;
    if (site && /^https?:$/.test(site.protocol) && back.startsWith(`${site.origin}/`)) {
        location.replace(urlWithToken(back));
    } else {
        amendRoute({});
    }
}
