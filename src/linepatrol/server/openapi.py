"""`python -m linepatrol.server.openapi` prints the schema from which the client is generated."""

import json

from linepatrol.server.application import create_api

if __name__ == "__main__":
    print(json.dumps(create_api().openapi(), indent=2))
