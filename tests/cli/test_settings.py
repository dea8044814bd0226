import pytest

from rumorwatch.errors import UserError
from rumorwatch.settings import load_settings
from rumorwatch.store.database import connect


@pytest.fixture
def load(tmp_path, monkeypatch):
    def with_file(toml, **variables):
        (tmp_path / "rumorwatch.toml").write_text(toml)
        for name, value in ({"HOME": str(tmp_path)} | variables).items():
            monkeypatch.setenv(f"RUMORWATCH_{name}", value)
        return load_settings()

    return with_file


def test_variables_win_over_the_file_key_by_key(load):
    toml = '\ufeff[kafka]\nservers = "a:1, b:2"\nposts_topic = "file"'
    kafka = load(toml, KAFKA_POSTS_TOPIC="variable").kafka
    assert (kafka.servers, kafka.posts_topic) == ("a:1,b:2", "variable")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[console]\nport = 70000", "console.port = 70000"),
        ('[kafka]\npasword = "hunter2"', "kafka.pasword: no such setting"),
        ('[kafka]\npassword = "hunter2"', "go together"),
        ('[triton]\naddress = "http://a:1"', "host:port"),
        (f'[triton]\nca_file = "{__file__}"', "tls is off"),
        ('postgres = "postgresql://a:hunter2@b"', "postgres"),
        ("[kafka", "line 1|end of document"),
    ],
    ids=range(7),
)
def test_a_bad_setting_is_named_and_no_password_is_shown(load, toml, message):
    with pytest.raises(UserError, match=message) as error:
        load(toml)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    ["postgress://a:hunter2@b", "postgresql://a:x@hunter2@b/c", "postgresql://a:hunter2/x@b/c"],
)
def test_a_malformed_database_address_does_not_show_its_password(url):
    with pytest.raises(UserError, match=r"postgres\.url") as error:
        connect(url)
    assert "hunter2" not in str(error.value)
