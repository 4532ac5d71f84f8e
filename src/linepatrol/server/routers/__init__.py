"""The routers of the application's API. `server.application` lists them."""
