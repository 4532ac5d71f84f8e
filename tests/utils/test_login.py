import getpass

import linepatrol


def test_register_opens_for_a_user_without_a_login_name(tmp_path, monkeypatch):
    def raise_missing_name():
        raise OSError("No username set in the environment")

    monkeypatch.setattr(getpass, "getuser", raise_missing_name)
    assert linepatrol.Register.create(tmp_path).actor == ""
