"""The settings, their version, and their form in a store."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from handspan.policy import Limits
from handspan_collector.assembly import ModelSettings
from handspan_collector.errors import HandspanError
from handspan_collector.otlp.redaction import RedactionSettings
from handspan_evals.settings.agents import AgentSettings
from handspan_evals.settings.gate import GateSettings, Waiver
from handspan_evals.settings.names import RuleName
from handspan_evals.settings.review import ReviewSettings
from handspan_evals.settings.tiers import JudgeSettings, NliSettings

if TYPE_CHECKING:
    from handspan_evals.rules.catalog import Catalog

# They run code, call a URL or fetch a model, so a store's word is not enough to switch them on.
_NEED_TRUST = ("plugins", "judge", "nli")


class RetentionSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    days: Annotated[float, msgspec.Meta(gt=0, le=36_500)] | None = None  # None: keep everything


class Sections(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The keys of `handspan.toml`."""

    plugins: tuple[str, ...] = ()
    limits: Limits = Limits()
    agents: dict[str, AgentSettings] = {}
    rules: dict[RuleName, dict[str, Any]] = {}  # `enabled`, `severity` and each rule's own options
    judge: JudgeSettings | None = None
    nli: NliSettings | None = None
    models: dict[str, ModelSettings] = {}
    redaction: RedactionSettings = msgspec.field(default_factory=RedactionSettings)
    retention: RetentionSettings = RetentionSettings()
    gate: GateSettings = msgspec.field(default_factory=GateSettings)
    waivers: tuple[Waiver, ...] = ()
    review: ReviewSettings = msgspec.field(default_factory=ReviewSettings)


class Withheld(msgspec.Struct, frozen=True, omit_defaults=True):
    """What stored settings ask for and this process has no leave to do."""

    plugins: tuple[str, ...] = ()
    judge: JudgeSettings | None = None
    nli: NliSettings | None = None


class Settings(Sections, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """Checked settings, with absolute paths and schemas read in. They hold no secret."""

    path: str | None = None  # of the file that they came from
    plugin_digest: str = ""  # of the plug-in files' content
    withheld: Withheld = Withheld()

    @cached_property
    def catalog(self) -> Catalog:
        """Every rule and scorer. The first use runs the plug-in files."""
        from handspan_evals.rules.catalog import build_catalog

        return build_catalog(self.plugins)

    @property
    def enabled_rules(self) -> tuple[str, ...]:
        return tuple(n for n in self.catalog.rules if self.rules.get(n, {}).get("enabled", True))

    @cached_property
    def code_version(self) -> str:
        """Of the dialects, the built-in rules and the installed plug-ins, without the settings."""
        return xxh3_64_hexdigest(self.catalog.version.encode())[:12]

    @cached_property
    def version(self) -> str:
        """Changes when, and only when, the code or a setting may change a score or a finding."""
        asked = self._as_asked()
        inputs = (
            self.code_version,
            self.plugin_digest,
            self.limits,
            list(self.agents.items()),  # their order breaks ties
            self.rules,
            self.models,
            asked.nli and asked.nli.model,
            asked.judge and asked.judge.identity,
        )
        return xxh3_64_hexdigest(msgspec.json.encode(inputs, order="deterministic"))[:12]

    def without_tiers(self) -> Settings:
        """For work that needs only structure, and should not pay a judge or load a model."""
        return replace(self, judge=None, nli=None)

    def to_json(self) -> str:
        return msgspec.json.encode(replace(self._as_asked(), path=None)).decode()

    @classmethod
    def from_json(
        cls, text: str, *, trusted: bool = False, local: Settings | None = None
    ) -> Settings:
        """Read what `to_json` wrote. Pass `trusted` only for text that no store has held.

        A store may be somebody else's. So its plug-in files, judge and NLI model are withheld
        unless the `local` settings (by default the nearest file's) name the same, and
        scoring then says what it left out.
        """
        try:
            stored = msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise HandspanError(
                f"the stored settings cannot be read ({error}); `handspan eval` replaces them"
            ) from None
        stored = replace(stored, path=None, withheld=Withheld())
        asked = [name for name in _NEED_TRUST if getattr(stored, name)]
        if trusted or not asked:
            return stored
        local = local or _local_settings()
        refused = {n: getattr(stored, n) for n in asked if not _vouches_for(local, stored, n)}
        # Only the local values are ever used: their paths and caps are this machine's.
        granted = {n: getattr(Withheld() if n in refused else local, n) for n in asked}
        return replace(stored, withheld=Withheld(**refused), **granted)

    def _as_asked(self) -> Settings:
        restored = {name: value for name in _NEED_TRUST if (value := getattr(self.withheld, name))}
        return replace(self, withheld=Withheld(), **restored)


def _vouches_for(local: Settings, stored: Settings, name: str) -> bool:
    if name == "plugins":
        same_code = bool(local.plugins) and local.plugin_digest == stored.plugin_digest
        return same_code or local.plugins == stored.plugins
    if name == "judge" and local.judge and stored.judge:
        return local.judge.identity == stored.judge.identity
    return name == "nli" and local.nli == stored.nli


def _local_settings() -> Settings:
    from handspan_evals.settings.loading import load_settings

    try:
        return load_settings(None)
    except HandspanError:
        return Settings()  # a broken file vouches for nothing
