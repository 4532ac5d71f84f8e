from linepatrol.monitoring.messages import append_to_event_log
from linepatrol.storage.camera_records import Message


def test_interrupted_append_is_completed_without_duplicates(tmp_path):
    path, earlier = tmp_path / "events.jsonl", '{"id": "0"}\n'
    messages = [Message("log", f'{{"id": "{index}"}}') for index in (1, 2, 3)]
    expected = earlier + "".join(f"{message.payload}\n" for message in messages)
    for length in range(len(earlier), len(expected) + 1):
        path.write_text(expected[:length])
        append_to_event_log(tmp_path, messages)
        assert path.read_text() == expected
