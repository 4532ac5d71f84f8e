"""Delivery of alarms: the outbox, and one transport for each kind of receiver."""
