"""Sessions with what the samples lack."""

from handspan_samples.kit import Stage
from tests.support.traces import Agent, Tool, trace

# Port 9 on loopback, by a name that the page's watch counts as another host.
ELSEWHERE = "http://localhost:9/x.png"
MARKUP = f'</script><img src="{ELSEWHERE}" onerror="alert(1)"> ![x]({ELSEWHERE}) **bold** :red[r]'
NAME = f"<b>b</b>![i]({ELSEWHERE})"
LONG_LINE = "The quick brown fox jumps over the lazy dog.\n"


def stored():
    return [venue(), compaction(), markup(), markup("markup-again", "2"), huge()]


def venue():
    """The brief drops a constraint, and the handoff drops a finding and invents a reference."""
    stage = Stage("venue")
    task = "Find a venue for the spring offsite. The venue must cost at most 900 EUR."
    with stage.lead("planner", task) as planner:
        planner.tool("read_calendar", "The offsite is on 14 May.")
        objective = "Book a venue for the offsite, and report its capacity and its parking."
        with planner.delegate("booker", objective) as booker:
            booker.tool("book_venue", "Booked Harbour Loft.\nCapacity: 64 people", name="loft")
            booker.tool("check_parking", "Parking: 12 spaces")
            booker.answer("I booked Harbour Loft as BK-70413. Parking has 12 spaces.")
        planner.answer("Harbour Loft is booked as BK-70413.")
    return stage.batch()


def compaction():
    """A fork whose history is first edited, then trimmed, then replaced by a summary."""
    stage = Stage("compaction")
    with stage.lead("editor", "Check the index of the atlas.") as editor:
        editor.tool("open_atlas", "The atlas has three volumes.")
        with editor.delegate("indexer", "Read each volume's index.", context="fork") as indexer:
            start = len(indexer.messages)
            indexer.tool("read_index", "Volume one lists Aachen and Accra.", volume=1)
            indexer.tool("read_index", "Volume two lists Lagos and Lima.", volume=2)
            indexer.messages[start + 1] = indexer.messages[start + 1] | {"content": "[cleared]"}
            indexer.tool("read_index", "Volume three lists Zagreb and Zurich.", volume=3)
            del indexer.messages[start : start + 2]
            indexer.tool("count_pages", "The index has 40 pages.")
            indexer.messages[start:-2] = [{"role": "user", "content": "So far: all is in order."}]
            indexer.answer("The index is in order, and has 40 pages.")
        editor.answer("The index is in order.")
    return stage.batch()


def markup(name="markup", version="1"):
    tool = Tool(NAME, {"text": MARKUP}, MARKUP + version)
    child = Agent(NAME, MARKUP, f"{MARKUP} costs 4,817 EUR.", [tool], system=MARKUP)
    resource = {"service.name": NAME, "service.version": NAME + version}
    return trace(Agent("lead", MARKUP, MARKUP, [child]), name, resource=resource)


def huge():
    text = LONG_LINE * (5_000_000 // len(LONG_LINE)) + "The very end."
    return trace(Agent("reader", "Read the dump.", "Done.", [Tool("cat", {}, text)]), "huge")


def large():
    workers = [Agent("worker", f"Do job {n}.", steps=[Tool("work", {"n": n})]) for n in range(510)]
    liar = Agent("liar", "Find the price.", "It costs 4,817 EUR.", [Tool("look", {}, "A shop.")])
    return trace(Agent("lead", steps=[workers, liar]), "large")
