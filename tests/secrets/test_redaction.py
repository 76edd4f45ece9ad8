"""Secrets reach neither the provider nor the data folder, and their placeholder no file."""

from pathlib import Path

import pytest

from gptcompact.secrets import Keys
from tests.support.talk import talk

PASSWORD, TOKEN = "s3cret-Pa55word", "ghp_A1b2C3d4E5f6G7h8I9j0"


def redacted(text):
    keys = Keys(())
    keys.search(Path.cwd(), lambda text: False, True, None)
    return keys.redact(text)


def sent_or_stored(server, home):
    stored = (path.read_bytes() for path in home.rglob("*") if path.is_file())
    return b"".join([*(request.raw for request in server.requests), *stored]).decode("latin-1")


@pytest.mark.parametrize(
    ("name", "content", "secret"),
    [
        (".env", f"\ufeffexport DB_PASSWORD='{PASSWORD}' # Why\r\n", PASSWORD),
        (".env", f"A=1\nSMTP_PASS={PASSWORD} # Why\n", PASSWORD),
        (".env", "DB_PASSWORD=swordfish\n", "swordfish"),
        (".env", f"DATABASE_URL=postgres://me:{PASSWORD}@db/app\n", PASSWORD),
        (".env", "DATABASE_URL=postgres://me:swordfish@db/app\n", "swordfish"),
        ("api/deep/.env.local", f"ANY_NAME={TOKEN}\n", TOKEN),
        (".env", "AWS_SECRET_ACCESS_KEY=/wJalrXUtnFEMIK7MDENGbPxRfiCY\n", "wJalrXUtnFEMI"),
        ("secrets.json", f'{{"db": {{"user": "me", "dbPassword": "{PASSWORD}"}}}}', PASSWORD),
        ("secrets.yml", f"db:\n  password: {PASSWORD}\n", PASSWORD),
        (".npmrc", f"//host/:_authToken={PASSWORD}\n", PASSWORD),
        (".netrc", f"machine a password {PASSWORD} login me\n", PASSWORD),
        (".pgpass", f"db:5432:app:me:{PASSWORD}\n", PASSWORD),
        ("secret.txt", f"{PASSWORD}\n", PASSWORD),
        ("a.pem", "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n", "MIIEvQ"),
    ],
)
def test_the_values_of_secret_files_are_redacted(name, content, secret):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    assert secret not in redacted(content) and "[redacted]" in redacted(content)


def test_ordinary_words_stay(monkeypatch):
    Path(".env").write_text(
        "DB_PASSWORD=postgres\nNODE_ENV=development\nHOST=localhost\nMAX_TOKENS=4096\n"
        "SECRET_KEY=changeme\nUSE_AUTH=true\nSORT_KEY=customer_account_id\nPIN_SECRET=1234\n"
        "KEY_FILE=certs/server1.key\nAPP_URL=https://example.com/v1\nAPI_KEY=\n"
    )
    Path(".env.example").write_text("API_KEY=your-key-goes-here-123\n")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/tmp/ssh-a1b2c3d4e5f6g7/agent.1")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Some Body the 2nd")
    text = (
        "postgres development localhost 4096 changeme true customer_account_id 1234 API_KEY= "
        "certs/server1.key https://example.com/v1 your-key-goes-here-123 Some Body the 2nd "
        f"/tmp/ssh-a1b2c3d4e5f6g7/agent.1 {Path.cwd()} DB_PASSWORD=postgresql"
    )
    assert redacted(text) == text


def test_a_command_gets_the_secrets_but_shows_none(server, home, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    Path("api").mkdir()
    Path("api/.env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    with talk(server, yes=True) as chat:
        text = chat.use("shell", command="env; grep -r DB_ .; printenv GITHUB_TOKEN > seen").content
        chat.use("read", path="api/.env")
        chat.use("edit", path="api/.env", old="DB_PASSWORD", new="DB_PASS")
        chat.use("shell", command="echo KEY=$((6*7))abcDEF99 | tee api/new.env")
    assert "GITHUB_TOKEN=[redacted]" in text and "DB_PASSWORD=[redacted]" in text
    assert Path("seen").read_text().strip() == TOKEN
    assert not [s for s in (TOKEN, PASSWORD, "42abcDEF99") if s in sent_or_stored(server, home)]


def test_a_secret_file_elsewhere_is_redacted_when_read_unasked(server):
    Path("../credentials").write_text(f"password = {PASSWORD}\n")
    with talk(server, yes=True) as chat:
        assert chat.use("read", path="../credentials").content == "1\tpassword = [redacted]"


def test_a_file_that_the_user_shows_is_shown_in_that_conversation(server, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", TOKEN)
    Path(".env").write_text(f"DB_PASSWORD={PASSWORD}\nGROQ_API_KEY={TOKEN}\n")
    with talk(server, lambda question: "yes", name="c") as chat:
        text = chat.use("read", path=".env").content
        assert PASSWORD in text and TOKEN not in text
    with talk(server, yes=True, name="c") as chat:
        chat.use("write", path="copy", content=PASSWORD)
        assert Path("copy").read_text() == PASSWORD
        chat.enter("/new")
        assert chat.use("shell", command="cat copy").content == "[redacted]"
        chat.enter("Look at @.env")
        assert PASSWORD in server.requests[-1].text


def test_a_value_that_the_model_chose_stays_usable(server):
    with talk(server, yes=True) as chat:
        chat.use("write", path=".env", content=f"DB_PASSWORD={PASSWORD}\n")
        chat.use("write", path="compose.yml", content=f"password: {PASSWORD}\n")
    assert PASSWORD in Path("compose.yml").read_text()


def test_the_placeholder_never_reaches_a_file(server, monkeypatch):
    monkeypatch.setenv("A_TOKEN", TOKEN)
    Path("conf").write_text(f"key = {TOKEN}\nport = 1\n")
    with talk(server, yes=True, name="c") as chat:
        chat.use("read", path="conf")
        chat.use("write", path="conf", content="# Top\nkey = [redacted]\nport = 2\n")
    with talk(server, yes=True, name="c") as chat:
        attempts = [
            chat.use("write", path="copy", content="key = [redacted]\n"),
            chat.use("shell", command="echo 'key = [redacted]' > copy"),
            chat.use("write", path="conf", content="token = [redacted]\n"),
            chat.use("edit", path="conf", old="port = 2", new="again = [redacted]"),
            chat.use("edit", path="conf", old="key = [redacted]", new=""),
        ]
    assert all("stands for a secret" in result.content for result in attempts)
    assert Path("conf").read_text() == f"# Top\nkey = {TOKEN}\nport = 2\n"
    assert not Path("copy").exists()


def test_two_secrets_that_look_alike_are_not_swapped(server):
    before = f"[a]\ntoken={TOKEN}\n[b]\ntoken={PASSWORD}\n"
    Path("secrets.ini").write_text(before)
    with talk(server, yes=True) as chat:
        chat.use("read", path="secrets.ini")
        swapped = "[b]\ntoken=[redacted]\n[a]\ntoken=[redacted]\n"
        assert chat.use("write", path="secrets.ini", content=swapped).failed
    assert Path("secrets.ini").read_text() == before


def test_the_same_word_can_be_written_where_it_hides_nothing(server, monkeypatch):
    monkeypatch.setenv("A_TOKEN", TOKEN)
    with talk(server, yes=True) as chat:
        assert not chat.use("write", path="log.py", content='MASK = "[redacted]"\n').failed
        chat.use("shell", command="printenv A_TOKEN")
        assert not chat.use("edit", path="log.py", old="MASK", new='A = "[redacted]"\nB').failed


def test_secrets_in_utf_16_are_known_too(server, home):
    """PowerShell saves files so, and `read` decodes them."""
    Path(".env").write_text(f"DB_PASSWORD={PASSWORD}\r\n", "utf-16")
    key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    Path("deploy").write_text(f"-----BEGIN PRIVATE KEY-----\n{key}\n", "utf-16")
    with talk(server, yes=True) as chat:
        assert "DB_PASSWORD=[redacted]" in chat.use("read", path=".env").content
        assert key not in chat.use("read", path="deploy").content
    assert PASSWORD not in sent_or_stored(server, home)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("command", ["cat .env", "echo top; cat .env; echo end", "tail -n 2 .env"])
def test_a_secret_file_in_utf16_is_redacted_when_a_command_prints_it(server, encoding, command):
    text = f"\ufeffHOST=db\r\nDB_PASSWORD=ü{PASSWORD}\r\n"
    Path(".env").write_text(text, encoding)
    with talk(server, yes=True) as chat:
        assert "DB_PASSWORD=[redacted]\n" in chat.use("shell", command=command).content
