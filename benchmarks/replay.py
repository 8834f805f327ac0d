"""How fast the replay opens and steps, in Chromium against a real `handspan serve`.

A step is timed in the page, from its key event to the end of the frame that shows its panel. A
session is timed from the click on its row until its first panel has been drawn. Beside that
stands the CPU time of the server and the browser together, which holds on a busy machine too.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.workload import Workload
from tests.support.browser import chromium
from tests.support.server import PROTOBUF, request, serving, wait_for
from tests.support.traces import Agent, Tool, trace

_SPANS_OF_A_WORKER = 23
_WORKERS_OF_A_REGION = 30
_PATIENCE_S = 3600
_FILLER = "The replica answered in time, and its pool is healthy. " * 8

_INSTRUMENTS = """
const find = (selector) => [...document.querySelectorAll("[data-testid=stMain] div")]
  .map((element) => element.shadowRoot?.querySelector(selector)).find(Boolean);
const frame = () => new Promise(requestAnimationFrame);
const painted = () => new Promise((done) => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = done;
  port2.postMessage(null);
});
async function until(isDone, began) {
  do {
    if (performance.now() - began > 120_000) throw new Error("the replay was never drawn");
    await frame();
    await painted();
  } while (!isDone());
  return performance.now() - began;
}
const isDrawn = () => find(".replay [role=tabpanel][aria-busy=false]");
window.timeOpening = async () => {
  const began = performance.now();
  find("tbody a").click();
  // Asking for every frame of a long wait would take CPU time from the server.
  while (!isDrawn() && performance.now() - began < 120_000) {
    await new Promise((done) => setTimeout(done, 25));
  }
  return until(isDrawn, began);
};
addEventListener("keydown", (event) => {
  window.stepTime = until(isDrawn, event.timeStamp);
}, true);
window.longestTask = 0;
new PerformanceObserver((list) => {
  longestTask = Math.max(longestTask, ...list.getEntries().map((task) => task.duration));
}).observe({ type: "longtask" });
"""


def wide_session(name, spans):
    """A lead, its regions, and their workers, each of which makes ten tool calls."""

    def worker(number):
        found = f"Shard {number} has {number % 9 + 2} slow queries."
        pages = [
            Tool("query", {"shard": number, "page": page}, f"Page {page}. {found} {_FILLER}")
            for page in range(10)
        ]
        return Agent(f"worker_{number % 5}", f"Count slow queries on shard {number}.", found, pages)

    workers = [worker(number) for number in range(-(-spans // _SPANS_OF_A_WORKER))]
    regions = [
        Agent("region", f"Check region {start}.", "Its shards are counted.", _in_fives(share))
        for start in range(0, len(workers), _WORKERS_OF_A_REGION)
        for share in [workers[start : start + _WORKERS_OF_A_REGION]]
    ]
    return trace(Agent("lead", "Find the slow shards.", "All are counted.", regions), name)


def _in_fives(agents):
    return [agents[start : start + 5] for start in range(0, len(agents), 5)]


def huge_message(name):
    dump = "".join(f"row {number}: {_FILLER}\n" for number in range(11_100))
    return trace(Agent("reader", "Read the dump.", "It is read.", [Tool("cat", {}, dump)]), name)


def fill(server, spans):
    """Spans without content make the bulk. Returns the ids of some usual, heavy sessions."""
    usual = []
    for workload, count in ((Workload("genai"), 500), (Workload("genai", light=True), spans)):
        for each in workload.requests(count):
            reply = request("POST", f"{server.url}/v1/traces", each.body, PROTOBUF)
            assert reply.status == 200, reply.body
            usual += [] if workload.light else each.finished
    return usual


def wait_until_idle(server):
    with server.store() as store:
        wait_for(lambda: time.sleep(1) or not store.status().pending, "scoring", _PATIENCE_S)
        return store.status().spans


def open_from_list(page, server, session):
    page.goto(f"{server.ui_url}/?text={session}")
    page.locator("tbody a").first.wait_for()
    page.wait_for_load_state("networkidle")
    before = cpu_ms()
    return page.evaluate("timeOpening()"), cpu_ms() - before


def cpu_ms():
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total * 1000


def step_times(page, steps):
    """Half in the Handoff panel and half in the Window panel, at the pace of a held key."""
    times = []
    page.keyboard.press("Home")
    for panel in "12":
        page.keyboard.press(panel)
        page.evaluate("stepTime")
        for _ in range(steps // 2):
            page.keyboard.press("ArrowDown")
            times.append(page.evaluate("stepTime"))
    return times


def lost_keys(page, presses):
    page.keyboard.press("Home")
    page.keyboard.type("j" * presses)
    page.evaluate("stepTime")
    return presses + 1 - int(page.locator(".position").inner_text().split()[1].replace(",", ""))


def longest_stall(page):
    page.evaluate("longestTask = 0")
    page.get_by_role("button", name="Show more").first.click()
    page.get_by_text("to 20,000 of").first.wait_for()
    for key in ("End", "2", "ArrowUp", "4", "ArrowUp", "1"):
        page.keyboard.press(key)
        page.evaluate("stepTime")
    return page.evaluate("longestTask")


def report(what, figure, target):
    print(f"{what:<58}{figure:>26}   target {target}", flush=True)


def spread(times):
    return f"{statistics.median(times):.0f} ms (p95 {statistics.quantiles(times, n=20)[-1]:.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store-spans", type=int, default=1_000_000)
    parser.add_argument("--large-spans", type=int, default=35_000)
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), "--no-grpc", ui=True) as server,
        chromium() as browser,
    ):
        usual = fill(server, options.store_spans)
        server.send(wide_session("medium-session", 2000))
        server.send(wide_session("large-session", options.large_spans))
        server.send(huge_message("huge-message"))
        stored = wait_until_idle(server)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(300_000)
        page.add_init_script(_INSTRUMENTS)

        openings = [open_from_list(page, server, id) for id in usual[:5]]
        wall, cpu = map(statistics.median, zip(*openings, strict=True))
        opening = f"{wall:.0f} ms (CPU {cpu:.0f})"
        report(f"Open a usual session, with {stored:,} spans stored", opening, "< 1,000 ms")

        open_from_list(page, server, "medium-session")
        report("Step in 2,000 spans", spread(step_times(page, options.steps)), "< 50 ms")
        report("Key presses lost of 500", lost_keys(page, 500), "0")

        open_from_list(page, server, "huge-message")
        report("Longest stall with a 5 MB message", f"{longest_stall(page):.0f} ms", "no freeze")

        large = f"{options.large_spans:,} spans"
        wall, cpu = open_from_list(page, server, "large-session")
        report(f"Open {large}", f"{wall:.0f} ms (CPU {cpu:.0f})", "< 5,000 ms")
        report(f"Step in {large}", spread(step_times(page, options.steps)), "< 100 ms")


if __name__ == "__main__":
    main()
