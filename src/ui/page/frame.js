// What surrounds every view: the navigation, and warnings about the master's health.

import { byId, h, render } from "./dom.js";
import { count, duration, plural } from "./format.js";
import { href } from "./route.js";
import { badge } from "./widgets.js";

/**
 * @typedef {object} NavItem
 * @property {string} view
 * @property {string} title
 * @property {"apps" | "drivers" | "workers"} [total]
 * @property {string} icon an SVG path
 */

const SLOW_COMMIT_MS = 2000;

/** @type {NavItem[]} */
const NAV_ITEMS = [
    { view: "", title: "Overview",
        icon: "M2.5 2.5h4v6h-4zM9.5 2.5h4v3h-4zM9.5 8.5h4v5h-4zM2.5 11.5h4v2h-4z" },
    { view: "apps", title: "Apps", total: "apps",
        icon: "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5L8 8l5.5-3M8 8v6" },
    { view: "drivers", title: "Drivers", total: "drivers",
        icon: "M2 3h12v10H2zM5 6.2L7 8l-2 1.8M9 10h2" },
    { view: "workers", title: "Workers", total: "workers",
        icon: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.7h.5M4.5 11.2h.5" },
    { view: "events", title: "Events",
        icon: "M1.5 8h3l2-5 3 10 2-5h3" },
    { view: "queues", title: "Queues",
        icon: "M2.5 3h11M2.5 3v10h2M2.5 8h2M7 8h6.5M7 13h4" },
];

/** @param {Summary} summary */
function warnings({ master, configured_leader_timeout_ms }) {
    const { state, store, leader_timeout_ms } = master;
    const unreadable = plural(store.unreadable_records, "record");
    return [
        state === "RECOVERING" &&
            "This master has just taken over, and is waiting to hear from workers and apps.",
        !store.connected && "This master cannot reach its store. Running work goes on.",
        store.commit_waiting_ms > SLOW_COMMIT_MS &&
            `A write has waited ${duration(store.commit_waiting_ms)} for the store.`,
        store.unreadable_records > 0 &&
            `${unreadable} in the store could not be read. See the log.`,
        leader_timeout_ms > configured_leader_timeout_ms &&
            "A master was evicted for its silence, but was alive. " +
            `The leader timeout is ${count(leader_timeout_ms)} ms for now.`,
    ];
}

/**
 * @param {Content[]} notices
 * @param {boolean} live
 */
function showHealth(notices, live) {
    const tone = live ? "warning" : "bad";
    render(byId("notices"), notices.map((notice) => notice && h("p", { class: tone }, notice)));
    render(byId("pulse"), badge(live ? "LIVE" : "OFFLINE"));
    document.body.classList.toggle("stale", !live);
}

/**
 * @param {NavItem} item
 * @param {Route} route
 * @param {Master} master
 */
function navLink({ view, title, total, icon }, route, master) {
    return h("a", { href: href({ view }), "aria-current": view === route.view },
        h("svg", { viewBox: "0 0 16 16" }, h("path", { d: icon })),
        title,
        total ? h("small", {}, count(master.totals[total])) : false);
}

/**
 * @param {Route} route
 * @param {Summary} summary
 */
export function showFrame(route, summary) {
    const { master, title } = summary;
    const name = title || "Firesteel";
    const here = NAV_ITEMS.find((item) => item.view === route.view);
    const leads = master.state !== "STANDBY";
    document.title = `${leads ? (here ? here.title : route.view.slice(1)) : "Standby"} · ${name}`;
    render(byId("navigation"),
        h("p", { class: "brand" }, h("img", { src: "ui/icon.svg", alt: "" }), h("span", {}, name)),
        leads && NAV_ITEMS.map((item) => navLink(item, route, master)));
    byId("read-only").hidden = !summary.read_only;
    showHealth(warnings(summary), true);
}

/** @param {string} why */
export function showOffline(why) {
    showHealth([`${why} Looking for the leader; what you see may be out of date.`], false);
}
