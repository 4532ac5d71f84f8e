"""A durable queue of long-running work, and the subprocesses that run it."""
