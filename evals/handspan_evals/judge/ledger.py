"""The judge's folder: verdicts already paid for, and what has been spent today.

Every process that scores shares it, so the cap holds across them and across restarts.
"""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from filelock import FileLock

from handspan_collector.display import cost, count
from handspan_evals.judge.errors import JudgeError
from handspan_evals.settings.tiers import JudgeSettings


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: float = 0.0


class Ledger:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._folder = Path(settings.cache)

    def cached(self, key: str) -> str | None:
        try:
            return (self._folder / f"{key}.txt").read_text(encoding="utf-8")
        except (OSError, UnicodeError):
            return None

    def keep(self, key: str, reply: str) -> None:
        self._write(self._folder / f"{key}.txt", reply)

    def reserve(self, most: Amount) -> date:
        """Set aside the most that a call can cost, so that no call can take us past a cap."""
        today = datetime.now(UTC).date()
        self._add(today, most, capped=True)
        return today

    def settle(self, day: date, reserved: Amount, spent: Amount) -> None:
        change = Amount(spent.tokens - reserved.tokens, spent.usd - reserved.usd)
        self._add(day, change, capped=False)

    def _add(self, day: date, amount: Amount, *, capped: bool) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"spent-{day}.json"
        with FileLock(self._folder / "spent.lock", timeout=30):
            before = _read(path)
            after = Amount(before.tokens + amount.tokens, before.usd + amount.usd)
            if capped:
                self._check(before, after)
            self._write(path, json.dumps(vars(after)))

    def _check(self, before: Amount, after: Amount) -> None:
        tokens, usd = self._settings.max_daily_tokens, self._settings.max_daily_usd
        if after.tokens > tokens:
            spent = f"{count(before.tokens)} tokens are spent today"
            raise JudgeError(f"{spent}, and this call could pass max_daily_tokens = {tokens}")
        if usd is not None and after.usd > usd:
            spent = f"{cost(before.usd)} is spent today"
            raise JudgeError(f"{spent}, and this call could pass max_daily_usd = {usd:g}")

    def _write(self, path: Path, text: str) -> None:
        """Whole or not at all, and readable by its owner alone: verdicts quote the trace."""
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".tmp", delete=False) as file:
            file.write(text.encode(errors="replace"))
        Path(file.name).replace(path)


def _read(path: Path) -> Amount:
    try:
        spent = json.loads(path.read_bytes())
        return Amount(int(spent["tokens"]), float(spent["usd"]))
    except FileNotFoundError:
        return Amount()
    except (ValueError, LookupError, TypeError):
        raise JudgeError(f"{path} is damaged, so today's spending is unknown; delete it") from None
