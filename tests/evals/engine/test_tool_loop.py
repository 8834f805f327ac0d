import pytest

from tests.evals.engine.scoring import found, lead_with, only, score, worker
from tests.support.traces import Tool, TraceBuilder

SEARCH = Tool("search", {"q": "otter"}, "[]")
READ = Tool("read", {"page": "otters"}, "Otters hold hands.")
REFUSED = Tool("fetch", {"id": 1}, "503 from upstream", failed=True)
WAITING = Tool("poll", {"job": 1}, '{"state": "pending"}')


def again(result, failed=False):
    return [Tool("f", {}, result.format(n=n), failed) for n in range(4)]


def scored(steps, toml="", **options):
    return score(lead_with(worker(*steps)), toml, **options)


@pytest.mark.parametrize(
    ("steps", "subject", "rounds"),
    [
        ([SEARCH] * 3, "search", 3),
        ([READ, *[SEARCH] * 9, READ], "search", 9),
        ([SEARCH, READ] * 3, "read, search", 3),
        ([SEARCH, READ] * 8, "read, search", 8),
        ([SEARCH, READ, WAITING] * 3, "poll, read, search", 3),
        ([REFUSED] * 4, "fetch", 4),
        ([WAITING] * 6, "poll", 6),
        ([Tool("f", a, "same") for a in ({"a": 1, "b": 2}, {"b": 2, "a": 1}) * 2], "f", 4),
        ([Tool("f", {}, f'{{"rows": 0, "request_id": "r{n}"}}') for n in range(3)], "f", 3),
        (again("no rows (queryId=9c{n}e1f, took {n}4ms)"), "f", 4),
        (again("[14:0{n}:5{n}] nothing to sync, finished in 0.{n}s"), "f", 4),
        (again("x " * 50_000 + "generated 2026-03-02T09:00:0{n}Z"), "f", 4),
        (
            again("worker 5512{n} died on attempt {n}; see dumps/09_1{n}_00.log", failed=True),
            "f",
            4,
        ),
        ([Tool("f", {"q": q}, "[]") for q in ("otter diet", "Diet otter", "otter  diet?")], "f", 3),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_loop(steps, subject, rounds):
    finding = only(scored(steps), "tool-loop")
    assert (finding.subject, finding.severity) == (subject, "warning")
    assert f" {rounds} times" in finding.message


@pytest.mark.parametrize(
    "steps",
    [
        [SEARCH] * 2,
        [Tool("list", {"page": n}, "[]") for n in range(6)],
        [Tool("next_page", {}, f"row {n}") for n in range(6)],
        [*[WAITING] * 8, Tool("poll", {"job": 1}, '{"state": "done"}')],
        [*[WAITING, Tool("sleep")] * 5, Tool("poll", {"job": 1}, '{"state": "done"}')],
        [*[REFUSED] * 4, Tool("fetch", {"id": 1}, "found")],
        [REFUSED] * 3,
        again('{{"job_id": "a{n}f3c9", "taken": true}}'),
        again("09:00:0{n} running, {n}0% done"),
        again("lag is {n}5 ms"),
        again("ready in {n}0 s"),
        again("{n} of 4 shards are still down", failed=True),
        again("\n".join(f"09:{{n}}{minute}:00 heartbeat" for minute in range(9))),
        [
            Tool("search", {"q": f"otter {topic}"}, "[]")
            for topic in ("diet", "food", "prey", "meals")
        ],
        [
            step
            for n in range(4)
            for step in (Tool("edit", {"line": n}), Tool("test", {}, "1 failed"))
        ],
        [[worker(name="voter")] * 3],
    ],
)
def test_no_loop(steps):
    assert not found(scored(steps), "tool-loop")


def test_calls_whose_results_were_not_recorded():
    builder = TraceBuilder()
    run = builder.agent("worker")
    for _ in range(5):
        builder.tool("search", run, {"q": "otter"})
    assert not found(score(builder), "tool-loop")


def test_its_options():
    toml = '[rules]\ntool-loop = { repeats = 4, severity = "error" }'
    assert not found(scored([SEARCH] * 3, toml), "tool-loop")
    assert only(scored([SEARCH] * 4, toml), "tool-loop").severity == "error"
    assert not found(scored([SEARCH] * 4, "[rules]\ntool-loop.enabled = false"), "tool-loop")


def test_delegating_the_same_task_again_and_again():
    assert only(score(lead_with(*[worker()] * 3)), "tool-loop").agent == "lead"
