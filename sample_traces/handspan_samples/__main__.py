"""`python -m handspan_samples [NAME...]` rewrites the trace files, of all scenarios by default."""

import sys

from handspan_samples import TRACES
from handspan_samples.scenarios import all_scenarios


def main(wanted: list[str]) -> int:
    scenarios = all_scenarios()
    if unknown := [name for name in wanted if name not in scenarios]:
        print(f"no scenario {unknown[0]}; there are: {', '.join(scenarios)}", file=sys.stderr)
        return 2
    for name in wanted or scenarios:
        path = TRACES / f"{name}.jsonl"
        path.write_bytes(scenarios[name].play().to_json_lines())
        print(path)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
