"""An in-process client of the browser application. It opens no socket."""

from fastapi.testclient import TestClient

from linepatrol.server.application import create_application
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.listener import build_url_and_access_policy


def create_client(context):
    url, policy = build_url_and_access_policy("127.0.0.1", 8765)
    return TestClient(create_application(context, policy), base_url=url)


class RunClient:
    """The API of `review`, as the page of one reviewer uses it."""

    def __init__(self, run_directory, reviewer="a", **options):
        self.context = ApplicationContext.from_run(run_directory, PageOptions(**options))
        self.http = create_client(self.context)
        self.reviewer = reviewer
        self.url = f"/api/runs/{self.http.get('/api/application').json()['run_id']}"

    def get_json(self, path="", **parameters):
        response = self.http.get(self.url + path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def get_findings(self, **parameters):
        return {f["number"]: f for f in self.get_json("/findings", **parameters)["items"]}

    def get_versions(self, *numbers):
        findings = self.get_findings()
        return {number: findings[number]["version"] for number in numbers}

    def post_decision(self, name, expected_status=200, **body):
        body = {"reviewer": self.reviewer} | body
        response = self.http.post(f"{self.url}/decisions/{name}", json=body)
        assert response.status_code == expected_status, response.text
        return response.json()

    def change_findings(self, *numbers, **change):
        return self.post_decision("change", versions=self.get_versions(*numbers), change=change)
