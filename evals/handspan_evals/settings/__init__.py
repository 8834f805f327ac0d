"""`handspan.toml`: finding it, checking it, and carrying it between processes."""

from handspan_evals.settings.files import default_db, find_config
from handspan_evals.settings.loading import load_settings, parse_settings
from handspan_evals.settings.model import Settings

__all__ = ["Settings", "default_db", "find_config", "load_settings", "parse_settings"]
