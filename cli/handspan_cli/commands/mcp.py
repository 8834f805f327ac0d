from importlib.util import find_spec

from handspan_cli import options
from handspan_cli.stores import open_store
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan mcp --db .handspan/traces.duckdb"


def command(db: options.Db = None, config: options.Config = None) -> None:
    """Serve read-only tools to a coding assistant, over MCP on standard input and output."""
    if find_spec("mcp") is None:
        raise HandspanError('this needs the mcp extra: pip install ".[mcp]" in the checkout')

    from handspan_evals.assistant.server import build_server

    with open_store(db, config) as store:
        build_server(store).run("stdio")
