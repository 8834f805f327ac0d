"""The official JavaScript exporters (JSON, protobuf and gRPC) against a real server."""

import shutil
import subprocess

from interop.environments import PROGRAMS, ROOT, run
from tests.support.requirements import require

TRANSPORTS = ("grpc", "http", "proto")
PACKAGES = (
    "@opentelemetry/api@1",
    "@opentelemetry/sdk-trace-base@2",
    *(f"@opentelemetry/exporter-trace-otlp-{transport}@>=0.200" for transport in TRANSPORTS),
)


def node_modules():
    folder = ROOT / ".envs" / "javascript"
    stamp = folder / "requirements.txt"
    if not stamp.exists() or stamp.read_text() != "\n".join(PACKAGES):
        folder.mkdir(parents=True, exist_ok=True)
        quiet = ["--no-audit", "--no-fund", "--ignore-scripts", "--no-package-lock"]
        subprocess.run(["npm", "install", "--prefix", folder, *quiet, *PACKAGES], check=True)
        stamp.write_text("\n".join(PACKAGES))
    return folder / "node_modules"


def test_each_exporter_delivers_a_delegation(collector, tmp_path):
    require(shutil.which("npm"), "needs Node.js and npm")
    program = ["node", PROGRAMS / "send_spans.cjs", collector.url, collector.grpc_url]
    run(program, tmp_path, NODE_PATH=str(node_modules()))
    collector.wait_until_scored(len(TRANSPORTS))

    store = collector.store()
    for transport in TRANSPORTS:
        spans = {span.name: span for span in store.read(store.resolve(transport)).spans}
        assert spans["worker"].parent_id == spans["lead"].span_id
        assert spans["worker"].attributes == {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "worker",
            "count": 3,
            "share": 0.5,
            "flag": False,
            "list": ["a", "b"],
            "text": "東京 😀",
            "cutInsideAnEmoji": "cut \ufffd",
        }
    assert store.sql("SELECT count(*) AS n FROM delegations")["n"].to_pylist() == [len(TRANSPORTS)]
