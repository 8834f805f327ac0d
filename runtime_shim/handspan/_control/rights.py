"""What an agent may use, touch and hand down. A child never has more than its parent."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from handspan.errors import BudgetError, ForbiddenError, PolicyError
from handspan.policy import Policy, ToolPolicy, declared
from handspan.scopes import is_path, is_under, paths_in

ANY_TOOL = ToolPolicy()


@dataclass(frozen=True, kw_only=True)
class Rights:
    enforce: bool = False
    depth: int = 0
    tools: ToolPolicy = ANY_TOOL
    scopes: tuple[tuple[str, ...], ...] = ()  # a path must lie in each: its own, its ancestors'
    roles: Mapping[str, ToolPolicy] = field(default_factory=dict)
    block: ToolPolicy = ANY_TOOL  # denied to every subagent below
    max_depth: int | None = None
    max_concurrent: int | None = None

    def within(self, policy: Policy) -> Rights:
        """These rights, narrowed by what an agent declares for itself."""
        paths = tuple(filter(is_path, policy.scope))
        limits = policy.limits
        return replace(
            self,
            tools=policy.tools.stricter(self.tools) if policy.tools else self.tools,
            scopes=(*self.scopes, paths) if paths else self.scopes,
            max_depth=_lower(self.max_depth, limits.max_depth if limits else None),
            max_concurrent=_lower(self.max_concurrent, limits.max_concurrent if limits else None),
        )

    def handed_to(self, role: str) -> Rights:
        """The ceiling of a child in this role."""
        tools = self.tools.stricter(self.roles[role]) if role in self.roles else self.tools
        return replace(self, depth=self.depth + 1, tools=tools.stricter(self.block))

    def objections_to_child(
        self, parent: str, role: str, wanted: Policy, tool: str | None
    ) -> Iterator[PolicyError]:
        """`tool` is the name of the delegating tool. It need not be allowed, but may be denied."""
        if tool and any(fnmatchcase(tool, pattern) for pattern in self.tools.deny):
            yield ForbiddenError(f"{parent} may not delegate: {tool} is denied", "tool", tool)
        if self.max_depth is not None and self.depth >= self.max_depth:
            message = (
                f"{role} would be at depth {self.depth + 1}, over max_depth = {self.max_depth}"
            )
            yield BudgetError(message, "depth", "max_depth")
        ceilings = {
            f"its parent {parent}": self.tools,
            "its role": self.roles.get(role, ANY_TOOL),
            "the block list": self.block,
        }
        asked = wanted.tools or ANY_TOOL
        for name in asked.allow or ():
            for ceiling, tools in ceilings.items():
                # A glob that takes in a denied tool asks for that tool.
                taken_in = [
                    d for d in tools.deny if fnmatchcase(d, name) and not asked.objection(d)
                ]
                for each in (name, *taken_in):
                    if reason := tools.objection(each):
                        message = f"{role} asks for {each}, above the ceiling of {ceiling}"
                        yield ForbiddenError(f"{message}: it {reason}", "tool", each)
        for path in filter(is_path, wanted.scope):
            if scope := self._scope_without(path):
                message = f"{role} asks for {path}, outside the scope of {parent} ({scope})"
                yield ForbiddenError(message, "scope", path)

    def objection_to_call(self, agent: str, tool: str, arguments: object) -> PolicyError | None:
        if reason := self.tools.objection(tool):
            return ForbiddenError(f"{agent} may not call {tool}: it {reason}", "tool", tool)
        for path in paths_in(arguments) if self.scopes else ():
            if scope := self._scope_without(path):
                message = f"{agent} may not touch {path}: it is outside the scope ({scope})"
                return ForbiddenError(message, "scope", path)
        return None

    def to_json(self) -> str:
        """For an agent in another process."""
        return json.dumps(vars(self), default=declared)

    @classmethod
    def from_json(cls, text: str) -> Rights:
        data = json.loads(text)
        roles = {role: ToolPolicy(**tools) for role, tools in data["roles"].items()}
        scopes = tuple(map(tuple, data["scopes"]))
        parts = {"tools": ToolPolicy(**data["tools"]), "roles": roles, "scopes": scopes}
        return cls(**{**data, **parts, "block": ToolPolicy(**data["block"])})

    def _scope_without(self, path: str) -> str | None:
        for scope in self.scopes:
            if "\0" in path or not any(is_under(_real(path), _real(root)) for root in scope):
                return ", ".join(scope)
        return None


def _real(path: str) -> str:
    """From the working folder and through links, as the tool itself would reach it."""
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111


def _lower(first: int | None, second: int | None) -> int | None:
    return min((limit for limit in (first, second) if limit is not None), default=None)
