"""The HTTP servers: the browser application and the detection service."""
