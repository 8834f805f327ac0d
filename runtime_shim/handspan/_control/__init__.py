"""Agents, delegations and calls, and the policy that they answer to."""
