import threading

from linepatrol.monitoring.backoff import wait_with_backoff


def test_delay_doubles_up_to_maximum(caplog):
    stop_event = threading.Event()
    stop_event.set()
    delays = [0]
    for _ in range(5):
        delays.append(wait_with_backoff("It failed", delays[-1], 3, stop_event))
    assert delays[1:] == [0.5, 1, 2, 3, 3]
    assert caplog.messages[0] == "It failed. Retrying in 0.5 s."
