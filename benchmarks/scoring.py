"""Assembling and scoring, in spans for each CPU second, and whether the cost stays linear.

python -m benchmarks.scoring [--spans 10000] [--long 35000] [--rules]
"""

import argparse
import gc
import time
from collections import Counter
from dataclasses import replace

from benchmarks.workload import Workload
from handspan_collector.assembly import assemble, group
from handspan_evals.reading import merged
from handspan_evals.scoring import score_session
from handspan_evals.settings import Settings, parse_settings

TARGET = 2000

# Every limit, list and contract in force, so that no rule has a day off.
STRICT = """
[limits]
max_depth = 1
max_concurrent = 3
shared_tokens = 200_000
[agents."*"]
budget = { tokens = 40_000, window_tokens = 8000, iterations = 10, tool_calls = 10, seconds = 60 }
tools = { deny = ["send_*"] }
contract = { schema = "FindingReport", cover = ["error rate", "rollback"] }
context = "clean"
scope = ["src/"]
"""


def timed(work):
    gc.collect()
    began = time.process_time()
    result = work()
    return result, time.process_time() - began


def as_one_session(batch):
    """The same spans as the turns of one conversation."""
    one = {"gen_ai.conversation.id": "long"}
    spans = [s if s.parent_id else replace(s, attributes=s.attributes | one) for s in batch.spans]
    return replace(batch, spans=spans)


def measure(label, batch, settings):
    """The median of three rounds, each on sessions that are assembled anew."""
    rounds = []
    for _ in range(3):
        sessions, assembling = timed(lambda: [s for part in group(batch) for s in assemble(part)])
        scored, scoring = timed(lambda own=sessions: [score_session(s, settings) for s in own])
        rounds.append((assembling, scoring))
    assembling, scoring = sorted(rounds, key=sum)[1]
    if crashes := [crash for each in scored for crash in each.crashes]:
        raise SystemExit(f"{label}: {crashes[0].name} crashed: {crashes[0].message}")
    spans = len(batch.spans)
    rate = spans / (assembling + scoring)
    print(
        f"{label:<34}{spans:>8,}{len(sessions):>9,}{assembling / spans * 1e6:>11.0f}"
        f"{scoring / spans * 1e6:>9.0f}{rate:>11,.0f}  {'met' if rate >= TARGET else 'MISSED'}"
    )
    return sessions


def by_rule(sessions, settings):
    """Shared evidence is charged to the first rule that asks for it."""
    spent = Counter()

    def clocked(rule):
        def check(context, **options):
            began = time.process_time()
            found = list(rule.check(context, **options) or ())
            spent[rule.name] += time.process_time() - began
            return found

        return replace(rule, check=check)

    rules = settings.catalog.rules
    rules.update({name: clocked(rule) for name, rule in rules.items()})
    for session in sessions:
        score_session(session, settings)
    spans = sum(len(session.spans) for session in sessions)
    for name, seconds in spent.most_common():
        print(f"  {name:<24}{seconds / spans * 1e6:>8.1f} µs a span")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--spans", type=int, default=10_000, help="for each workload")
    parser.add_argument("--long", type=int, default=35_000, help="of the one long session, or 0")
    parser.add_argument("--rules", action="store_true", help="also the time of each rule")
    args = parser.parse_args()
    gc.set_threshold(50_000)  # as the commands do

    def load(spans=args.spans, **options):
        return merged(list(Workload(**options).batches(spans)))

    for session in assemble(load(1, seed=2)):  # imports and the price list are paid for once
        score_session(session, parse_settings(STRICT))
    print(f"Target: {TARGET:,} spans for each CPU second. Times are in µs a span.")
    print(f"{'':<34}{'spans':>8}{'sessions':>9}{'assembly':>11}{'scoring':>9}{'spans/s':>11}")
    measure("heavy, OpenInference", load(dialect="openinference"), Settings())
    genai = load(dialect="genai")
    sessions = measure("heavy, GenAI", genai, Settings())
    measure("heavy, GenAI, every policy set", genai, parse_settings(STRICT))
    measure("agents of 100 turns", load(dialect="genai", turns=100), Settings())
    if args.long:
        measure("one long session", as_one_session(load(args.long, dialect="genai")), Settings())
    if args.rules:
        by_rule(sessions, parse_settings(STRICT))


if __name__ == "__main__":
    main()
