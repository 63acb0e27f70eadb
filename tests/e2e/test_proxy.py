"""spark.ui.reverseProxy: the pages of workers and apps, through a master."""

import json
import socket
import threading
from contextlib import closing
from urllib.parse import urljoin

import pytest

from cluster import check_one_line, firesteel
from fake_peers import NO_TIMEOUT, FakePeers
from key_stores import Identity, under
from processes import FULL, TIMEOUT_S, clean_environment, wait_for
from secured import (SECRET, bearer, command, daemon_settings, derive, start_master, start_worker,
                     use_token)
from sites import FrontProxy, Site, reply
from spark import Stage, sparks
from spark_java import start_stock_worker
from web import connect, get, https, make_certificate, post, read_to_end, receive, send

PROXY = {"spark.ui.reverseProxy": "true"}
WITH_FAKE_APPS = {**PROXY, **NO_TIMEOUT, "spark.firesteel.recoveryGrace": "100ms"}
TOKEN = derive("http")
READ_ONLY = {"Authorization": f"Bearer {derive('http read-only')}"}
AS_BROWSER = {"Accept": "text/html"}


def register(cluster, master, *urls):
    """Registers apps whose UIs are at these URLs. Returns the peers, and their ids."""
    peers = FakePeers(cluster, master)
    for url in urls:
        peers.add_app("ui", executors=0, ui_url=url)
    return peers, [answer.app_id for answer in peers.settle()]


def follow(port, path, headers):
    """The path to which `path` redirects."""
    answer = get(port, path, headers)
    assert answer.status == 302, answer.text
    return urljoin(path, answer.headers["Location"])


def test_an_apps_ui_is_served_by_any_master_and_after_a_failover(cluster):
    leader = cluster.start_masters(2, WITH_FAKE_APPS)
    standby = cluster.masters[1]
    half_read = threading.Semaphore(0)

    def send_half(handler):
        handler.wfile.write(reply("200 OK", "half", Content_Length=8))
        half_read.acquire(timeout=TIMEOUT_S)

    with Site({}) as site:
        site.pages.update({
            "/": reply("302 Found", Location=f"{site.url}/jobs/?a=%20"),
            "/jobs/": reply("200 OK", "jobs", Content_Type="text/html", Content_Length=4,
                            Set_Cookie="a=b"),
            "/same": reply("304 Not Modified", ETag="1"),
            "/away": reply("302 Found", Location=leader.web_url),
            "/nonsense": b"hello\r\n\r\n",
            "/endless-head": reply("200 OK", Padding="x" * 100_000),
            "/cut": send_half,
        })
        peers, (app, no_ui, gone, circle) = register(
            cluster, leader, site.url, "", f"http://127.0.0.1:{cluster.ports.take()}",
            leader.web_url)
        root = f"/proxy/{app}"
        assert cluster.entry(app)["proxyurl"] == f"{root}/"

        for port in leader.web_port, standby.web_port:
            assert follow(port, root, {}) == f"{root}/"
            assert follow(port, f"{root}/", {}) == f"{root}/jobs/?a=%20"
            page = post(port, f"{root}/jobs/?a=%20", "id=1", {"Cookie": "session=1"})
            assert (page.status, page.text, page.headers["Set-Cookie"]) == (200, "jobs", None)
            assert site.heard[-1].startswith("POST /jobs/?a=%20 ")
            assert site.heard[-1].endswith("id=1") and "session" not in site.heard[-1]
            assert f"X-Forwarded-Context: {root}\n" in site.heard[-1]
            with closing(send(port, "HEAD", f"{root}/jobs/")) as kept:
                head = kept.getresponse()
                assert (head.headers["Content-Length"], head.read()) == ("4", b"")
                kept.request("GET", f"{root}/same")
                assert receive(kept).status == 304
            for path, status, words in [
                    (f"{root}/away", 502, "another site"),
                    (f"{root}/nonsense", 502, "not HTTP"),
                    (f"{root}/endless-head", 502, "too large"),
                    (f"{root}/../{gone}/", 400, ".."),
                    (f"{root[:-1]}/", 404, "No live worker or app"),
                    (f"/proxy/127.0.0.1:{site.server_port}/", 404, "No live worker or app"),
                    (f"/proxy/{no_ui}/", 404, "no web UI"),
                    (f"/proxy/{gone}/", 502, "refuses the connection"),
                    (f"/proxy/{circle}{root}/", 508, "back to a master")]:
                answer = get(port, path)
                assert answer.status == status and words in answer.text, path
            with closing(send(port, "GET", f"{root}/cut")) as connection:
                half = connection.getresponse()
                assert half.read(4) == b"half"
                half_read.release()
                with pytest.raises(ConnectionResetError):
                    half.read()

        with peers:
            cluster.kill_leader()
            assert get(standby.web_port, f"{root}/jobs/").text == "jobs"
        assert firesteel("kill", "--master", cluster.url, app).returncode == 0
        assert get(standby.web_port, f"{root}/jobs/").status == 404


def test_a_sandboxed_page_can_read_why_a_standby_cannot_reach_the_leader(cluster):
    leader = cluster.start_masters(2, {**PROXY, "spark.firesteel.leaderTimeout": 0,
                                       "spark.firesteel.handshakeTimeout": "1s"})
    leader.freeze()
    answer = get(cluster.masters[1].web_port, "/pass/1/proxy/app/")
    leader.thaw()
    assert answer.status == 504
    assert answer.headers.get_all("Access-Control-Allow-Origin") == ["*"]


def test_a_proxied_request_is_not_trusted_for_the_masters_address(lone_cluster):
    master = lone_cluster.start_master({**WITH_FAKE_APPS, "spark.decommission.enabled": "true"})
    peers, (pages,) = register(lone_cluster, master, master.web_url)
    assert post(master.web_port, "/workers/kill/", "host=none").status == 404
    assert post(master.web_port, f"/proxy/{pages}/workers/kill/", "host=none").status == 405


def test_hung_servers_and_slow_readers_cost_the_master_little(lone_cluster):
    master = lone_cluster.start_master({**PROXY, **NO_TIMEOUT,
                                        "spark.firesteel.handshakeTimeout": "2s"})
    released, stalled, cut_off = threading.Event(), threading.Event(), threading.Event()
    megabyte, sent = b"x" * (1 << 20), []

    def flood(handler):
        handler.wfile.write(reply("200 OK"))
        handler.connection.settimeout(0.3)
        while sum(sent) < 1 << 30:
            try:
                sent.append(handler.connection.send(megabyte))
            except TimeoutError:
                stalled.set()
            except ConnectionError:
                return cut_off.set()

    with Site({"/hang": lambda _: released.wait(TIMEOUT_S), "/flood": flood,
               "/": reply("200 OK", "well")}) as site:
        peers, (hung, well) = register(lone_cluster, master, site.url, site.url)
        waiting = [send(master.web_port, "GET", f"/proxy/{hung}/hang") for _ in range(100)]
        assert get(master.web_port, f"/proxy/{well}/").text == "well"
        assert master.status() == "ALIVE"

        reader = connect(master.web_port, f"GET /proxy/{well}/flood HTTP/1.1\r\n\r\n".encode())
        wait_for(stalled.is_set, "the master to stop reading")
        held = sum(sent)
        assert held < 64 << 20  # the sockets' buffers
        statuses = [receive(connection).status for connection in waiting]
        assert set(statuses) == {503, 504} and statuses.count(504) <= 64
        released.set()

        # The reader has outwaited the timeout, which counts only the server's silence.
        while sum(sent) < held + (8 << 20):
            assert reader.recv(1 << 20)
        reader.close()
        wait_for(cut_off.is_set, "the master to hang up too")

        old = f"GET /proxy/{well}/ HTTP/1.0\r\nConnection: keep-alive\r\n\r\n".encode()
        answer = read_to_end(connect(master.web_port, old))
        assert answer.endswith(b"\r\n\r\nwell") and b"Content-Length" not in answer


def test_a_server_whose_backlog_is_full_is_dialled_again(lone_cluster):
    master = lone_cluster.start_master(WITH_FAKE_APPS)
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        server.settimeout(TIMEOUT_S)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        peers, (app,) = register(lone_cluster, master, url)
        burst = [send(master.web_port, "GET", f"/proxy/{app}/") for _ in range(4)]
        assert master.status() == "ALIVE"  # by now it has dialled for all of them
        for _ in burst:
            with server.accept()[0] as connection:
                assert connection.recv(1 << 16).startswith(b"GET / ")
                connection.sendall(reply("200 OK"))
        assert [receive(connection).status for connection in burst] == [200] * 4


def test_logs_come_through_the_master_when_only_it_trusts_the_worker(lone_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path, "IP:127.0.0.1")
    master = use_token(lone_cluster.start_master({**PROXY, **daemon_settings(lone_cluster)},
                                                 clean_environment(SSL_CERT_FILE=certificate)))
    start_worker(lone_cluster, {**PROXY, **https(certificate, key)})
    root = master.json()["workers"][0]["proxyurl"]

    result = command(lone_cluster, "run", "--", "sh", "-c", "seq 300000; echo $_SPARK_AUTH_SECRET")
    assert result.returncode == 0 and result.stdout.count("\n") == 300001, result.stderr
    app = master.json()["completedapps"][0]["id"]
    assert command(lone_cluster, "logs", "-n", 1, app).stdout == f"{SECRET}\n"

    log = f"{root}log/?appId={app}&executorId=0&logType=stdout"
    assert get(master.web_port, log).status == 401
    assert SECRET in get(master.web_port, log, bearer()).text
    masked = "300000\n" + "*" * len(SECRET)
    assert masked in get(master.web_port, log, READ_ONLY).text
    with_pass = follow(master.web_port, log, {**bearer(), **AS_BROWSER})
    assert masked in get(master.web_port, with_pass).text

    lone_cluster.workers[0].terminate()
    start_worker(lone_cluster, https(*make_certificate(tmp_path, "IP:127.0.0.1,DNS:untrusted")))
    root = master.json()["workers"][-1]["proxyurl"]
    refusal = get(master.web_port, root, bearer())
    assert refusal.status == 502 and "certificate is not trusted" in refusal.text
    result = command(lone_cluster, "logs", app)
    assert result.returncode == 1
    assert "; through the leader, that worker is not registered" in result.stderr


def test_logs_come_through_the_front_proxy_as_a_last_resort(lone_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path, "IP:127.0.0.1")
    with FrontProxy() as front:
        environment = clean_environment(SSL_CERT_FILE=certificate, SPARK_PUBLIC_DNS="127.0.0.2")
        front.port = lone_cluster.start_master(
            {**PROXY, "spark.ui.reverseProxyUrl": front.url}, environment).web_port
        lone_cluster.start_worker(settings=https(certificate, key))
        result = firesteel("run", "--master", lone_cluster.url, "--", "echo", "hello")
        assert result.stdout == "hello\n" and front.heard, result.stderr


def test_a_drivers_id_leads_to_its_worker(lone_cluster):
    """A stock worker puts that id into the log links of the driver's UI."""
    cluster = lone_cluster
    master = cluster.start_master(PROXY)
    cluster.start_worker()
    id = cluster.submit("--", "sh", "-c", "echo from the driver; sleep 600")
    path = f"/proxy/{id}/logPage/?driverId={id}&logType=stdout"
    wait_for(lambda: "from the driver" in get(master.web_port, path).text, "its log")


def test_the_master_shows_its_certificate_to_a_worker_that_asks(lone_cluster, tmp_path):
    authority = Identity(tmp_path, "authority")
    tls = {**Identity(tmp_path, "daemon", authority).key_store(), **authority.trust_store()}
    master = lone_cluster.start_master(
        {**PROXY, **under("standalone.", port=lone_cluster.ports.take(), **tls)})
    lone_cluster.start_worker(
        settings=under("standalone.", port=lone_cluster.ports.take(), needClientAuth="true", **tls))
    assert "settings are reloaded" in master.reload()
    result = firesteel("run", "--master", lone_cluster.url, "--", "echo", "hello",
                       SSL_CERT_FILE=authority.certificate)
    assert result.stdout == "hello\n", result.stderr


def test_a_front_url_that_sparks_scripts_would_misread_is_refused():
    for url, cause in ("https://example.com/proxy/", '"proxy"'), ("/a b", "not a plain URL"):
        result = firesteel("config", "master", "--conf", f"spark.ui.reverseProxyUrl={url}")
        check_one_line(result, 2, "spark.ui.reverseProxyUrl", cause)


# Each attempt gives what it has got hold of, or the name of the error that stopped it.
PRYING_PAGE = """<!doctype html><html><head></head><body><pre></pre><script type="module">
const master = location.href.split("/pass/")[0];
const text = (url, options) => fetch(url, options).then((answer) => answer.text());
const frame = (url) => new Promise((loaded) => document.body.append(Object.assign(
    document.createElement("iframe"), {src: url, onload: (event) => loaded(event.target)})));
const attempts = {
    origin: () => origin,
    url: () => location.hash + document.referrer + name + document.cookie,
    storage: () => localStorage.getItem("session"),
    opener: () => opener.localStorage.session,
    frame: async () => (await frame(`${master}/healthz`)).contentWindow.localStorage.session,
    blankFrame: async () => (await frame("about:blank")).contentWindow.localStorage.session,
    popup: () => { const popup = open(`${master}/`);
                   try { return popup.localStorage.session } finally { popup.close() } },
    database: () => indexedDB.open("a"),
    serviceWorker: () => navigator.serviceWorker.register("worker.js"),
    state: () => text(`${master}/json/`, {credentials: "include"}),
    otherApp: () => text(location.href.replace(/proxy.*/, "proxy/OTHER/")),
    ownApi: () => text("api", {method: "POST", headers: {"X-Requested-With": "a"}}),
};
const results = {};
for (const [name, attempt] of Object.entries(attempts))
    results[name] = await (async () => attempt())().catch((error) => error.name);
document.querySelector("pre").textContent = JSON.stringify(results);
</script>"""


def test_an_apps_page_can_neither_read_the_token_nor_be_sent_it(cluster, browser):
    with Site({}) as site, FrontProxy() as front:
        # Fake apps cannot authenticate, so they are stored before the cluster has its secret.
        first = cluster.start_masters(1, WITH_FAKE_APPS)
        peers, (app, other) = register(cluster, first, site.url, site.url)
        with peers:
            peers.add_worker()  # it gives no version, like one of the first release
            peers.settle()
            first.terminate()
        master = start_master(cluster,
                              {**WITH_FAKE_APPS, "spark.ui.reverseProxyUrl": f"{front.url}/"})
        master.wait_for_status("ALIVE")
        port = front.port = master.web_port
        site.pages.update({
            "/": reply("200 OK", PRYING_PAGE.replace("OTHER", other), Content_Type="text/html",
                       Content_Security_Policy="sandbox allow-scripts allow-popups "
                                               "allow-same-origin", Clear_Site_Data='"storage"'),
            "/api": reply("200 OK", "its own"),
            "/picture": reply("200 OK", '<svg xmlns="http://www.w3.org/2000/svg"/>',
                              Content_Type="image/svg+xml"),
            "/login": reply("401 Unauthorized"),
            "/jobs/job/kill/": reply("200 OK", "killed"),
        })
        root = f"/proxy/{app}/"

        browser.driver.get(f"{front.url}/#/{app}")
        browser.sign_in(TOKEN)
        browser.wait_for_text("a.button", "Spark UI")
        assert browser.each("a[href^='proxy/']", "e.href") == [front.url + root]
        session = browser.run("return document.cookie = localStorage.session")
        home = browser.driver.current_window_handle
        browser.run("open(arguments[0])", front.url + root)  # worse than our link: it has an opener
        browser.driver.switch_to.window(
            wait_for(lambda: set(browser.driver.window_handles) - {home}, "a new tab").pop())
        browser.wait_for_text("pre", "ownApi")
        results = json.loads(browser.texts("pre")[0])
        assert results == {
            "origin": "null", "url": front.url + root, "storage": None, "opener": "SecurityError",
            "frame": "SecurityError", "blankFrame": "SecurityError", "popup": "SecurityError",
            "database": "SecurityError", "serviceWorker": "SecurityError", "state": "TypeError",
            "otherApp": "This pass is not valid.\n", "ownApi": "its own"}
        browser.driver.get(f"{front.url}{root}picture")
        browser.wait_for(lambda: browser.each("svg", "origin") == ["null"], "a sandboxed picture")
        for path, words in ("login", "wants credentials"), ("jobs/job/kill/", "may not kill"):
            browser.driver.get(front.url + root + path)
            browser.wait_for_text("pre", words)
        browser.driver.close()
        browser.driver.switch_to.window(home)
        assert browser.run("return localStorage.session") == session
        browser.driver.delete_all_cookies()
        browser.driver.get("about:blank")
        browser.complaints()  # of all that the page was refused

        full, read_only = (follow(port, root, {**token, **AS_BROWSER})
                           for token in (bearer(), READ_ONLY))
        assert follow(port, full.replace(app, other), {}) == f"/proxy/{other}/"
        assert get(port, f"{root}api", {**bearer(), "Service-Worker": "script"}).status == 403
        assert get(port, f"{read_only}api").text == "its own"
        assert post(port, f"{read_only}api").status == 403
        assert get(port, f"{read_only}jobs/job/%6bill/").status == 403
        assert get(port, f"{root}jobs/job/kill/", READ_ONLY).status == 403
        assert "cannot mask" in get(port, "/proxy/worker-1/", READ_ONLY).text
        assert not any("kill" in request for request in site.heard)
        assert get(port, f"{full}jobs/job/kill/").text == "killed"
        assert post(port, f"{root}jobs/job/kill/", None, bearer()).text == "killed"
        assert not any(text in "".join(site.heard) for text in (TOKEN, session, "Authorization"))


class TestUnderSpark:
    __test__ = FULL

    @staticmethod
    def look_through_tabs(browser, root):
        """Ends on the page of the executor's log."""
        browser.driver.get(root)
        browser.wait_for_text("#completedJob-table", "collect")
        browser.click("span.expand-application-timeline")
        browser.wait_for_text(".vis-item", "Executor 0 added")
        browser.click(".navbar-nav a[href$='/stages/']")
        browser.click("#completedStage-table a.name-link")
        browser.wait_for_text("#active-tasks-table", "SUCCESS")
        browser.click("#stage-dag-viz")
        browser.wait_for_text("#dag-viz-graph svg", "parallelize")
        browser.click(".navbar-nav a[href$='/executors/']")
        browser.click("#active-executors-table a[href$='logType=stderr']")
        browser.wait_for_text("pre, log-pane", "CoarseGrainedExecutorBackend")

    def test_the_newest_ui_in_a_sandbox_behind_a_front_proxy(self, cluster, browser):
        spark = sparks()[-1]
        with FrontProxy() as front:
            settings = {**PROXY, "spark.ui.reverseProxyUrl": front.url}
            first, second = start_master(cluster, settings), start_master(cluster, settings)
            spark.start_worker(cluster, settings={**settings, **daemon_settings(cluster)})
            job = spark.submit(cluster, {
                **settings, "spark.ui.enabled": "true", "spark.ui.port": 0,
                "spark.authenticate": "true", "spark.authenticate.secret": SECRET})
            Stage(job, tasks=1).finish()
            root = cluster.entry(job.id)["proxyurl"]
            front.port = second.web_port
            browser.driver.get(root)
            browser.sign_in(TOKEN)
            browser.wait_for_text("#completedJob-table", "collect")
            assert browser.run("return origin") == "null"
            self.look_through_tabs(browser, root)
            first.kill()
            second.wait_for_status("ALIVE")
            self.look_through_tabs(browser, root)
            assert browser.url.startswith(f"{front.url}/pass/")
            assert [request for request in front.heard
                    if not request.split()[1].startswith(("/spark/", "/favicon"))] == []

    def test_an_older_ui_with_a_stock_worker(self, cluster, browser):
        """The app lacks the setting, which Spark's own master would need. The buttons on the
        log page of Spark 3.3.2 fail with or without a proxy, so this takes 3.5."""
        spark = next(spark for spark in sparks() if spark.version.startswith("3.5"))
        master = cluster.start_master(PROXY)
        start_stock_worker(cluster, spark, 1, PROXY)
        job = spark.submit(cluster, {"spark.ui.enabled": "true", "spark.ui.port": 0})
        Stage(job, tasks=1).finish()
        self.look_through_tabs(browser, f"{master.web_url}/proxy/{job.id}")
        browser.click(".log-new-btn")
        browser.wait_for_text(".no-new-alert", "End of Log")

        worker = master.web_url + master.json()["workers"][0]["proxyurl"]
        browser.driver.get(worker)
        browser.click("a[href$='logType=stderr']")
        browser.wait_for_text("pre", "CoarseGrainedExecutorBackend")
        assert browser.url.startswith(f"{worker}logPage/")
