"""The request and response bodies of the application's API, one module for each router."""
