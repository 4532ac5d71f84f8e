import linepatrol
from support.application_client import RunClient


def test_cause_of_an_unread_file_is_in_the_requested_language(run_directory):
    (run_directory.parent / "flight/text.jpg").write_text("not a photo")
    linepatrol.inspect(run_directory.parent / "flight", run_directory)
    client = RunClient(run_directory)
    [english], [chinese] = (client.get_json("/unread-files", language=x) for x in ("en", "zh"))
    assert "not a JPEG" in english["cause"]
    assert "不是" in chinese["cause"]
